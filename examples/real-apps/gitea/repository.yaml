name: A repository gets a label and an issue with an attachment
start_url: /repo/create
login: _shared/login.yaml
steps:
  - id: repository
    goal: Fill in the form and click "Create Repository"
    fixtures: { Repository Name: "qa-{{run_id}}", Description: Made by a test }
    assertions:
      - kind: network
        method: POST
        path: /repo/create
        expected_status: 303
        payload_contains: { repo_name: "qa-{{run_id}}" }
      - kind: persistence
        path: /api/v1/repos/tester/qa-{{run_id}}
        contains: { name: "qa-{{run_id}}", description: Made by a test }
  - id: label
    url: /tester/qa-{{run_id}}/labels
    goal: Click "New Label", fill in the form and click "Save"
    fixtures: { Name: flaky, Description: Fails now and then, Color: "#aa2244" }
    assertions:
      - { kind: network, method: POST, path: "/tester/qa-{{run_id}}/labels/new", expected_status: 200 }
      - kind: persistence
        path: /api/v1/repos/tester/qa-{{run_id}}/labels
        contains: { name: flaky, description: Fails now and then, color: aa2244 }
  - id: issue
    url: /tester/qa-{{run_id}}/issues/new
    goal: Fill in the form, upload the file and click "Create Issue"
    fixtures: { Title: The page hangs, Leave a comment: It never finishes loading. }
    files: { Drop files or click here to upload.: _shared/steps.txt }
    assertions:
      - { kind: network, method: POST, path: "/tester/qa-{{run_id}}/issues/new", expected_status: 200 }
      - kind: persistence
        path: /api/v1/repos/tester/qa-{{run_id}}/issues/1
        contains: { title: The page hangs, body: It never finishes loading., assets: [{ name: steps.txt }] }
