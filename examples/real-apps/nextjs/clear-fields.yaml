name: A description and a due date are replaced
start_url: /tasks
login: _shared/login.yaml
steps:
  - id: seed-task
    request:
      method: POST
      path: /api/tasks
      body: { title: "Order chairs {{run_id}}", description: Ask for a quote, due: "2027-02-01" }
      capture: { task: $.id }
  - id: open
    url: /tasks?q={{run_id}}
    goal: Open "Order chairs {{run_id}}", then click the "Edit task" link
    assertions: [{ kind: value, selector: { label: Description }, expected: Ask for a quote }]
  - id: save
    goal: Clear the description, set "Due date" to May 3, 2027 and press "Save changes"
    assertions:
      - { kind: network, method: POST, path: "/tasks/{{task}}/edit", expected_status: 200 }
      - { kind: visible, selector: { text: "2027-05-03" } }
      - kind: persistence
        path: /api/tasks?q={{run_id}}
        records_path: $.tasks
        contains: { id: "{{task}}", description: "", due: "2027-05-03" }
