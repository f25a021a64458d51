name: The list is sorted both ways
start_url: /tasks?q=invoices
login: _shared/login.yaml
steps:
  - id: ascending
    goal: Sort the table by Title
    assertions:
      - { kind: url, query: { sort: title, order: asc } }
      - { kind: text, selector: { css: "tbody tr:first-child" }, contains: Audit invoices }
  - id: descending
    goal: Click the "Title" column header again
    assertions:
      - { kind: url, query: { sort: title, order: desc } }
      - { kind: text, selector: { css: "tbody tr:first-child" }, contains: Write invoices }
