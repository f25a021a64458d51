name: The server refuses a task until it has a due date
start_url: /tasks/new
login: _shared/login.yaml
steps:
  - id: refused
    goal: Enter the title, select "High" under "Priority" and submit the form
    fixtures: { Title: "Renew domain {{run_id}}" }
    assertions:
      - { kind: network, method: POST, path: /tasks/new, expected_status: 200 }
      - { kind: visible, selector: { text: A task of high priority needs a due date } }
      - { kind: value, selector: { label: Title }, expected: "{{Title}}" }
      - kind: persistence
        path: /api/tasks?q={{run_id}}
        records_path: $.tasks
        contains: { title: "{{Title}}" }
        absent: true
  - id: accepted
    goal: Enter 04/26/2027 as the due date and click "Create task" again
    assertions:
      - { kind: network, method: POST, path: /tasks/new, expected_status: 200 }
      - kind: persistence
        path: /api/tasks?q={{run_id}}
        records_path: $.tasks
        contains: { title: "Renew domain {{run_id}}", priority: High, due: "2027-04-26" }
