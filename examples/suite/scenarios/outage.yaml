name: An outage is shown, and the title is kept
tags: [errors]
start_url: /
steps:
  - id: create
    goal: Enter the title and click "Create todo"
    fixtures: { Todo title: Renew the domain }
    stubs:
      - { method: POST, path: /api/todos, status: 500, body: { error: The database is down. } }
    assertions:
      - { kind: text, selector: { role: status }, expected: The database is down. }
      - { kind: value, selector: { label: Todo title }, expected: Renew the domain }
      - { kind: hidden, selector: { role: listitem, has_text: Renew the domain } }
