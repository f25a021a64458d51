name: Log in
start_url: /
steps:
  - id: log-in
    goal: Enter the username and password, then click "Log in"
    fixtures: { Username: tester }
    secrets: { Password: APP_PASSWORD }
    assertions:
      - { kind: network, method: POST, path: /api/session, expected_status: 200 }
      - { kind: visible, selector: { role: heading, name: Products } }
