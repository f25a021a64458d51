name: A task is edited from its row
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
      body: { title: "Draft {{run_id}}", labels: [Bug, Docs] }
      capture: { task: $.id }
  - id: open
    url: /tasks?q={{run_id}}
    goal: Click "Edit" in the "Draft {{run_id}}" row
    assertions: [{ kind: url, path: "/tasks/{{task}}/edit" }]
  - id: save
    goal: Change the title to "Final {{run_id}}", untick "Bug", set the project to Support and save the changes
    assertions:
      - { kind: network, method: POST, path: "/tasks/{{task}}/edit", expected_status: 200 }
      - { kind: visible, selector: { role: heading, name: "Final {{run_id}}" } }
      - kind: persistence
        path: /api/tasks?q={{run_id}}
        records_path: $.tasks
        contains: { id: "{{task}}", title: "Final {{run_id}}", project: Support, labels: [Docs] }
