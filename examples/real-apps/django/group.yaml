name: An admin adds a group, and deletes it through its confirmation page
start_url: /admin/auth/group/add/
login: _shared/admin.yaml
steps:
  - id: add
    goal: Enter the name and click "Save"
    fixtures: { Name: "qa-{{run_id}}" }
    assertions:
      - kind: network
        method: POST
        path: /admin/auth/group/add/
        expected_status: 302
        payload_contains: { name: "qa-{{run_id}}" }
      - { kind: url, path: /admin/auth/group/ }
      - kind: fresh_page
        path: /admin/auth/group/
        assertions: [{ kind: visible, selector: { role: link, name: "qa-{{run_id}}" } }]
  - id: ask
    goal: Open "qa-{{run_id}}" and click "Delete"
    assertions:
      - { kind: visible, selector: { text: Are you sure you want to delete the group } }
  - id: delete
    goal: Click "Yes, I'm sure"
    assertions:
      - { kind: network, method: POST, path: /admin/auth/group/*/delete/, expected_status: 302 }
      - kind: fresh_page
        path: /admin/auth/group/
        assertions: [{ kind: hidden, selector: { role: link, name: "qa-{{run_id}}" } }]
