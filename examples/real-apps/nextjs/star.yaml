name: A task is starred
start_url: /tasks
login: _shared/login.yaml
steps:
  - id: seed-other
    request:
      method: POST
      path: /api/tasks
      body: { title: "Book hotel {{run_id}}" }
      capture: { other: $.id }
  - id: seed-task
    request:
      method: POST
      path: /api/tasks
      body: { title: "Book flights {{run_id}}" }
      capture: { task: $.id }
  - id: star
    url: /tasks?q={{run_id}}
    goal: Find the task "Book flights {{run_id}}" and click its star icon
    assertions:
      - { kind: network, method: POST, path: /tasks, expected_status: 200 }
      - { kind: attribute, selector: { role: button, name: Star, within: { role: row, has_text: Book flights } }, name: aria-pressed, expected: "true" }
      - kind: persistence
        path: /api/tasks?q={{run_id}}
        records_path: $.tasks
        contains: { id: "{{task}}", starred: true }
      - { kind: persistence, path: "/api/tasks?q={{run_id}}", records_path: $.tasks, contains: { id: "{{other}}", starred: false } }
