name: A cancelled edit changes nothing
start_url: /
steps:
  - id: set-up
    request:
      method: POST
      path: /api/todos
      body: { title: "Book the venue {{run_id}}" }
      capture: { todo_id: $.todo.id }
  - id: cancel
    url: /
    scope: { role: listitem, has_text: "{{run_id}}" }
    goal: Click "Edit", enter the title and click "Cancel"
    fixtures: { Edit title: Something else }
    assertions:
      - { kind: hidden, selector: { label: Edit title } }
      - { kind: visible, selector: { text: "Book the venue {{run_id}}" } }
      - { kind: no_request, method: PATCH, path: /api/todos/* }
cleanup:
  - id: delete
    request: { method: DELETE, path: "/api/todos/{{todo_id}}" }
