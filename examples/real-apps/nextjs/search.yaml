name: A search finds tasks, and a result opens
start_url: /tasks
login: _shared/login.yaml
steps:
  - id: search
    goal: Search for "roadmap"
    assertions:
      - { kind: url, path: /tasks, query: { q: roadmap } }
      - { kind: count, selector: { css: tbody tr }, expected: 5 }
      - { kind: text, selector: { css: tbody tr }, contains: roadmap, every: true }
  - id: open
    goal: Click the Translate roadmap link
    assertions:
      - { kind: url, path: /tasks/14 }
      - { kind: visible, selector: { role: heading, name: Translate roadmap } }
  - id: back
    goal: Go back
    assertions: [{ kind: count, selector: { css: tbody tr }, expected: 5 }]
