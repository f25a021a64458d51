name: A repository, a label and an issue are saved, and the label is deleted
start_url: /repo/create
login: _shared/login.yaml
steps:
  - goal: Fill in the form and click "Create Repository"
    fixtures: { Repository Name: "qa-{{run_id}}", Description: Made by a test }
    assertions: [{ kind: saved }]
  - url: /tester/qa-{{run_id}}/labels
    goal: Click "New Label", fill in the form and click "Save"
    fixtures: { Name: flaky, Description: Fails now and then, Color: "#aa2244" }
    assertions: [{ kind: saved }]
  - goal: Click "Delete" in the "flaky" row and click "Confirm"
    assertions: [{ kind: deleted, text: flaky }]
  - url: /tester/qa-{{run_id}}/issues/new
    goal: Fill in the form, upload the file and click "Create Issue"
    fixtures: { Title: "It hangs {{run_id}}", Leave a comment: It never **finishes** loading. }
    files: { Drop files or click here to upload.: _shared/steps.txt }
    assertions: [{ kind: saved }]
