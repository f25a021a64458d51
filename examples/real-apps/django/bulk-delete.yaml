name: A bulk action deletes the ticked groups and no other
start_url: /admin/auth/group/add/
login: _shared/admin.yaml
steps:
  - id: add
    goal: >-
      Type "red-{{run_id}}" into "Name" and click "Save and add another".
      Type "green-{{run_id}}" into "Name" and click "Save and add another".
      Type "blue-{{run_id}}" into "Name" and click "Save".
    assertions:
      - { kind: network, method: POST, path: /admin/auth/group/add/, expected_status: 302, count: 3 }
  - id: choose
    goal: >-
      Tick the checkbox in the "red-{{run_id}}" row, tick the checkbox in the "blue-{{run_id}}" row,
      select "Delete selected groups" from "Action" and click "Go"
    assertions:
      - kind: network
        method: POST
        path: /admin/auth/group/
        expected_status: 200
        payload_contains: { action: delete_selected }
      - { kind: visible, selector: { text: "Groups: 2" } }
  - id: confirm
    goal: Click "Yes, I'm sure"
    assertions:
      - { kind: network, method: POST, path: /admin/auth/group/, expected_status: 302 }
      - kind: fresh_page
        path: /admin/auth/group/
        assertions:
          - { kind: hidden, selector: { role: link, name: "red-{{run_id}}" } }
          - { kind: visible, selector: { role: link, name: "green-{{run_id}}" } }
          - { kind: hidden, selector: { role: link, name: "blue-{{run_id}}" } }
