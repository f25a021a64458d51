name: Enter saves a todo
tags: [smoke]
start_url: /
steps:
  - id: create
    goal: Enter the title and press Enter
    fixtures: { Todo title: "Water the plants {{run_id}}" }
    assertions:
      - kind: network
        method: POST
        path: /api/todos
        expected_status: 201
        payload_contains: { title: "Water the plants {{run_id}}" }
        capture: { todo_id: $.todo.id }
      - { kind: value, selector: { label: Todo title }, expected: "" }
      - kind: fresh_page
        path: /
        assertions: [{ kind: visible, selector: { text: "Water the plants {{run_id}}" } }]
cleanup:
  - id: delete
    request: { method: DELETE, path: "/api/todos/{{todo_id}}" }
