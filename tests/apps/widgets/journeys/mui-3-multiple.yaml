name: Two skills are chosen, and one's name begins another's
start_url: /mui
login: _shared/login.yaml
steps:
  - id: save
    goal: Enter the full name, select "Java" and "Rust" from "Skills" and click "Add person"
    fixtures: { Full name: "qa-{{run_id}}" }
    assertions:
      - { kind: network, method: POST, path: /api/people, expected_status: 201, payload_contains: { skills: [Java, Rust] } }
