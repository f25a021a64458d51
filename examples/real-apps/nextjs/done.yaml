name: A task is marked as done, and another is reopened
start_url: /tasks
login: _shared/login.yaml
steps:
  - id: seed-rent
    request:
      method: POST
      path: /api/tasks
      body: { title: "Pay rent {{run_id}}" }
      capture: { rent: $.id }
  - id: seed-plants
    request:
      method: POST
      path: /api/tasks
      body: { title: "Water plants {{run_id}}", done: true }
      capture: { plants: $.id }
  - id: done
    url: /tasks?q={{run_id}}
    goal: Mark "Pay rent {{run_id}}" as done
    assertions:
      - { kind: network, method: POST, path: /tasks, expected_status: 200, payload_contains: ["{{rent}}", true] }
      - kind: persistence
        path: /api/tasks?q={{run_id}}
        records_path: $.tasks
        contains: { id: "{{rent}}", done: true }
  - id: reopen
    goal: Uncheck the checkbox in the "Water plants {{run_id}}" row
    assertions:
      - { kind: network, method: POST, path: /tasks, expected_status: 200 }
      - { kind: state, selector: { role: checkbox, within: { role: row, has_text: Water plants } }, checked: false }
      - kind: persistence
        path: /api/tasks?q={{run_id}}
        records_path: $.tasks
        contains: { id: "{{plants}}", done: false }
