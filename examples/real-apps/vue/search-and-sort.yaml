name: Products are searched for and sorted
start_url: /products
login: _shared/login.yaml
steps:
  - id: search
    goal: Type wicker into the search box and hit Enter
    assertions:
      - { kind: network, method: GET, path: /api/products, query: { q: wicker }, expected_status: 200 }
      - { kind: count, selector: { css: tbody tr }, expected: 5 }
  - id: price
    goal: Click the "Price" column header
    assertions: [{ kind: text, selector: { css: "tbody tr:first-child" }, contains: Wicker shelf }]
  - id: name
    goal: Sort by Name
    assertions: [{ kind: text, selector: { css: "tbody tr:first-child" }, contains: Wicker bench }]
