name: A task is deleted once the dialog is confirmed
start_url: /tasks
login: _shared/login.yaml
steps:
  - id: seed-other
    request:
      method: POST
      path: /api/tasks
      body: { title: "Keep {{run_id}}" }
      capture: { other: $.id }
  - id: seed-task
    request:
      method: POST
      path: /api/tasks
      body: { title: "Drop {{run_id}}" }
      capture: { task: $.id }
  - id: cancel
    url: /tasks?q={{run_id}}
    goal: Click Delete next to "Drop {{run_id}}", then click Cancel in the dialog
    assertions:
      - { kind: no_request, method: POST, path: /tasks }
      - { kind: hidden, selector: { role: dialog } }
      - { kind: visible, selector: { role: link, name: "Drop {{run_id}}" } }
  - id: ask
    goal: Delete "Drop {{run_id}}"
    assertions: [{ kind: text, selector: { role: dialog }, contains: "Drop {{run_id}}" }]
  - id: confirm
    goal: Confirm by clicking "Delete" in the dialog
    assertions:
      - { kind: network, method: POST, path: /tasks, expected_status: 200 }
      - { kind: hidden, selector: { role: link, name: "Drop {{run_id}}" } }
      - kind: persistence
        path: /api/tasks?q={{run_id}}
        records_path: $.tasks
        contains: { id: "{{task}}" }
        absent: true
      - { kind: persistence, path: "/api/tasks?q={{run_id}}", records_path: $.tasks, contains: { id: "{{other}}" } }
