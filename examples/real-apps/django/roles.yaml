name: A viewer sees an admin's group, but cannot change it
start_url: /admin/auth/group/
logins: { admin: _shared/admin.yaml, viewer: _shared/viewer.yaml }
steps:
  - id: add
    as: admin
    goal: Click "Add group", enter the name and click "Save"
    fixtures: { Name: "qa-{{run_id}}" }
    assertions:
      - kind: network
        method: POST
        path: /admin/auth/group/add/
        expected_status: 302
        payload_contains: { name: "qa-{{run_id}}" }
  - id: view
    as: viewer
    goal: Open "qa-{{run_id}}"
    assertions:
      - { kind: visible, selector: { role: heading, name: View group } }
      - { kind: hidden, selector: { role: button, name: Save } }
