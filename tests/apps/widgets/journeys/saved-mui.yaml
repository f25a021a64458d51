name: A person is saved with every field of the form
start_url: /mui
login: _shared/login.yaml
steps:
  - goal: Fill in the form and click "Add person"
    fixtures: { Full name: "qa-{{run_id}}", City: Lisbon, Skills: Rust, Role: Editor, Start date: 03/15/2027, Active: true }
    assertions: [{ kind: saved }]
