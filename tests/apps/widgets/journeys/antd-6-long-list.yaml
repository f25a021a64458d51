name: A country is chosen from the end of a list that draws few rows
start_url: /antd
login: _shared/login.yaml
steps:
  - id: save
    goal: Click "New order", fill in the form and click "OK"
    fixtures: { Customer: "qa-{{run_id}}", Country: Uruguay }
    assertions:
      - { kind: network, method: POST, path: /api/orders, expected_status: 201, payload_contains: { country: Uruguay } }
