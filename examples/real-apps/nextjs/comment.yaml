name: Comments are shown at once, and kept
start_url: /tasks
login: _shared/login.yaml
steps:
  - id: seed-task
    request:
      method: POST
      path: /api/tasks
      body: { title: "Choose a logo {{run_id}}" }
      capture: { task: $.id }
  - id: first
    url: /tasks/{{task}}
    goal: Write "Looks good to me" in the comment box and click Post
    assertions:
      - { kind: network, method: POST, path: "/tasks/{{task}}", expected_status: 200 }
      - { kind: text, selector: { role: listitem }, expected: Looks good to me }
  - id: second
    goal: Type "Ship it" into "Write a comment" and press Enter
    assertions:
      - { kind: network, method: POST, path: "/tasks/{{task}}", expected_status: 200 }
      - { kind: count, selector: { role: listitem }, expected: 2 }
      - kind: persistence
        path: /api/tasks?q={{run_id}}
        records_path: $.tasks
        contains: { id: "{{task}}", comments: [Looks good to me, Ship it] }
