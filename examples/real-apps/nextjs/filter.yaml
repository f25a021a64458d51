name: The list is narrowed to a project
start_url: /tasks
login: _shared/login.yaml
steps:
  - id: filter
    goal: Type pricing in the search box, choose Billing from the dropdown and click Search
    assertions:
      - { kind: url, path: /tasks, query: { q: pricing, project: Billing } }
      - { kind: text, selector: { css: tbody tr }, contains: Translate pricing }
  - id: widen
    goal: Select "All projects" from "Project" and click the "Search" button
    assertions: [{ kind: count, selector: { css: tbody tr }, expected: 5 }]
