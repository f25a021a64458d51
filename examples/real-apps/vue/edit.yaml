name: A product is edited in a drawer
start_url: /products
login: _shared/login.yaml
steps:
  - id: token
    request: { method: GET, path: /api/session, capture: { csrf: $.csrf } }
  - id: seed-other
    request:
      method: POST
      path: /api/products
      headers: { X-CSRF-Token: "{{csrf}}" }
      body: { name: "Desk {{run_id}}" }
      capture: { other: $.id }
  - id: seed-product
    request:
      method: POST
      path: /api/products
      headers: { X-CSRF-Token: "{{csrf}}" }
      body: { name: "Mirror {{run_id}}", stock: 4, featured: true }
      capture: { product: $.id }
  - id: open
    url: /products?q={{run_id}}
    goal: For "Mirror {{run_id}}", click Edit
    assertions:
      - { kind: visible, selector: { role: dialog, name: Edit product } }
      - { kind: value, selector: { role: textbox, name: "* Name" }, expected: "Mirror {{run_id}}" }
  - id: save
    goal: Increase the stock by 2, switch off Featured, pick Tundra as the brand and click "Save" in the drawer
    assertions:
      - kind: network
        method: PATCH
        path: /api/products/{{product}}
        expected_status: 200
        payload_contains: &sent { name: "Mirror {{run_id}}", stock: 6, featured: false, brand: Tundra }
      - { kind: visible, selector: { text: Product saved } }
      - { kind: persistence, path: "/api/products?q={{run_id}}", records_path: $.items, contains: *sent }
