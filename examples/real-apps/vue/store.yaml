name: A store is set up across tabs
start_url: /stores
login: _shared/login.yaml
steps:
  - id: general
    goal: Enter "qa-{{run_id}}" as the store name and switch to the Notifications tab
    assertions: [{ kind: visible, selector: { text: Order emails } }]
  - id: create
    goal: Turn off Order emails, expand the Advanced section, enable "Low stock alerts", tick "Also send by SMS" and click "Create store"
    assertions:
      - kind: network
        method: POST
        path: /api/stores
        expected_status: 201
        payload_contains: &sent { name: "qa-{{run_id}}", orderEmails: false, stockAlerts: true, sms: true }
      - { kind: visible, selector: { text: Store created } }
      - { kind: persistence, path: "/api/stores?q={{run_id}}", records_path: $.items, contains: *sent }
