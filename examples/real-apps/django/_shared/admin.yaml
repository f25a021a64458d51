name: Log in as admin
start_url: /admin/login/?next=/admin/
steps:
  - id: log-in
    goal: Enter the username and password, and click "Log in"
    fixtures: { Username: admin }
    secrets: { Password: APP_PASSWORD }
    assertions:
      - { kind: network, method: POST, path: /admin/login/, expected_status: 302 }
      - { kind: visible, selector: { role: button, name: Log out } }
