name: Sign in
start_url: /login
steps:
  - id: sign-in
    goal: Enter the email and password and sign in
    fixtures: { Email: tester@example.test }
    secrets: { Password: APP_PASSWORD }
    assertions:
      - { kind: url, path: /tasks }
      - { kind: visible, selector: { role: button, name: Sign out } }
