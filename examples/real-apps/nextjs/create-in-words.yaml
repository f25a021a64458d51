name: A task is created from values in the sentence
start_url: /tasks/new
login: _shared/login.yaml
steps:
  - id: create
    goal: >-
      Type "Fix crash {{run_id}}" as the title, choose Mobile app from the Project dropdown, pick the Low priority,
      check Bug, Design and Backend, and create the task
    assertions:
      - { kind: network, method: POST, path: /tasks/new, expected_status: 200 }
      - { kind: visible, selector: { text: "Bug, Design, Backend" } }
      - kind: persistence
        path: /api/tasks?q={{run_id}}
        records_path: $.tasks
        contains: { title: "Fix crash {{run_id}}", project: Mobile app, priority: Low, labels: [Bug, Design, Backend] }
