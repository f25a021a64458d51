name: Sign in
start_url: /user/login
steps:
  - id: sign-in
    goal: Enter the username and password, and click the "Sign In" button
    fixtures: { Username or Email Address: tester }
    secrets: { Password: APP_PASSWORD }
    assertions:
      - { kind: network, method: POST, path: /user/login, expected_status: 303 }
      - { kind: url, path: / }
