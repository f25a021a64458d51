name: A task is created from fixtures
start_url: /tasks
login: _shared/login.yaml
steps:
  - id: open
    goal: Click "New task"
    assertions: [{ kind: url, path: /tasks/new }]
  - id: create
    goal: Fill in the form and click "Create task"
    fixtures:
      Title: Plan launch {{run_id}}
      Description: Agree on a date
      Project: Billing
      Priority: High
      Labels: Docs
      Due date: 2027-03-15
    assertions:
      # React puts a prefix before the name of each field that it sends to an action.
      - { kind: network, method: POST, path: /tasks/new, expected_status: 200, payload_contains: { _1_title: "{{Title}}", _1_project: Billing } }
      - { kind: url, matches: '/tasks/\d+$' }
      - { kind: visible, selector: { role: heading, name: "{{Title}}" } }
      - kind: persistence
        path: /api/tasks?q={{run_id}}
        records_path: $.tasks
        contains: { title: "{{Title}}", description: Agree on a date, project: Billing, priority: High, labels: [Docs], due: "2027-03-15" }
