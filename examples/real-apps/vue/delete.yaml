name: A product is deleted once that is confirmed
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
      body: { name: "Rug {{run_id}}" }
      capture: { other: $.id }
  - id: seed-product
    request:
      method: POST
      path: /api/products
      headers: { X-CSRF-Token: "{{csrf}}" }
      body: { name: "Vase {{run_id}}" }
      capture: { product: $.id }
  - id: decline
    url: /products?q={{run_id}}
    goal: Click "Delete" in the "Rug {{run_id}}" row, then click "No"
    assertions:
      - { kind: no_request, method: DELETE, path: /api/products/* }
      - { kind: hidden, selector: { text: "Delete this product?" } }
  - id: delete
    goal: Delete "Vase {{run_id}}" and confirm with "Yes"
    assertions:
      - { kind: network, method: DELETE, path: "/api/products/{{product}}", expected_status: 200 }
      - { kind: hidden, selector: { text: "Vase {{run_id}}" } }
      - kind: persistence
        path: /api/products?q={{run_id}}
        records_path: $.items
        contains: { id: "{{product}}" }
        absent: true
      - kind: persistence
        path: /api/products?q={{run_id}}
        records_path: $.items
        contains: { id: "{{other}}" }
