name: A wrong password is refused, and the right one is taken
start_url: /login
steps:
  - id: wrong
    goal: Enter the email "tester@example.test" and the password "not-the-one", then hit Enter
    assertions:
      - { kind: network, method: POST, path: /login, expected_status: 200 }
      - { kind: visible, selector: { text: Wrong email or password } }
      - { kind: value, selector: { label: Email }, expected: tester@example.test }
  - id: right
    goal: Type the password again and click the Sign in button
    secrets: { Password: APP_PASSWORD }
    assertions:
      - { kind: url, path: /tasks }
      - { kind: fresh_page, path: /tasks, assertions: [{ kind: visible, selector: { role: heading, name: Tasks } }] }
  - id: leave
    goal: Sign out
    assertions:
      - { kind: url, path: /login }
      - { kind: persistence, path: /api/tasks, expected_status: 401 }
