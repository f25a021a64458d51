name: The table is filtered by a column
start_url: /products
login: _shared/login.yaml
steps:
  - id: filter
    goal: Open the filter of the "Status" column, tick "Sold out" and click "Confirm"
    assertions:
      - { kind: count, selector: { css: tbody tr }, expected: 8 }
      - { kind: text, selector: { css: tbody tr }, contains: Sold out, every: true }
  - id: reset
    goal: Click the filter icon next to Status, then Reset
    assertions: [{ kind: count, selector: { css: tbody tr }, expected: 10 }]
