name: The list is paged
start_url: /tasks
login: _shared/login.yaml
steps:
  - id: next
    goal: Go to the next page
    assertions:
      - { kind: url, query: { page: "2" } }
      - { kind: text, selector: { css: "tbody tr:first-child" }, contains: Translate pricing }
  - id: third
    goal: Click page 3
    assertions:
      - { kind: url, query: { page: "3" } }
      - { kind: text, selector: { css: "tbody tr:first-child" }, contains: Write pricing }
  - id: edit
    goal: Click "Edit" in the 2nd row of the table
    assertions: [{ kind: value, selector: { label: Title }, expected: Write invoices }]
