name: A role gets permissions from a tree
start_url: /products
login: _shared/login.yaml
steps:
  - id: open
    goal: Go to "Admin" > "Access" > "Roles"
    assertions: [{ kind: url, path: /roles }]
  - id: create
    goal: Enter the role name, check "Catalogue", expand "Orders", check "Refund orders" and click "Create role"
    fixtures: { Role name: "qa-{{run_id}}" }
    assertions:
      - kind: network
        method: POST
        path: /api/roles
        expected_status: 201
        payload_contains: &sent { name: "qa-{{run_id}}", permissions: [View products, Edit products, Refund orders] }
      - { kind: visible, selector: { text: Role created } }
      - { kind: persistence, path: "/api/roles?q={{run_id}}", records_path: $.items, contains: *sent }
