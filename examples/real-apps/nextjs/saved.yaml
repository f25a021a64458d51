name: A task is saved, gets a comment, is ticked and is deleted
start_url: /tasks/new
login: _shared/login.yaml
steps:
  - goal: Fill in the form and click "Create task"
    fixtures: { Title: "Plan {{run_id}}", Description: Agree on a date, Project: Billing, Priority: High, Labels: Docs, Due date: 2027-03-15 }
    assertions: [{ kind: saved }]
  - goal: Type "Ready {{run_id}}" into "Write a comment" and click "Post"
    assertions: [{ kind: saved }]
  - url: /tasks?q={{run_id}}
    goal: Tick "Done" in the "Plan {{run_id}}" row
    assertions: [{ kind: saved }]
  - goal: Click "Delete" in the "Plan {{run_id}}" row, then click "Delete" in the dialog
    assertions: [{ kind: deleted, text: "Plan {{run_id}}" }]
