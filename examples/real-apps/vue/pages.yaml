name: The table is paged
start_url: /products
login: _shared/login.yaml
steps:
  - id: third
    goal: Go to page 3
    assertions: [{ kind: text, selector: { css: "tbody tr:first-child" }, contains: Wicker chair }]
  - id: previous
    goal: Click the previous page arrow
    assertions: [{ kind: text, selector: { css: "tbody tr:first-child" }, contains: Steel chair }]
  - id: jump
    goal: Type 1 in the "Go to" box and press Enter
    assertions: [{ kind: text, selector: { css: "tbody tr:first-child" }, contains: Oak chair }]
