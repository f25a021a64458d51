name: A product is renamed and archived from its menu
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
      body: { name: "Clock {{run_id}}" }
      capture: { other: $.id }
  - id: seed-product
    request:
      method: POST
      path: /api/products
      headers: { X-CSRF-Token: "{{csrf}}" }
      body: { name: "Crate {{run_id}}" }
      capture: { product: $.id }
  - id: ask
    url: /products?q={{run_id}}
    goal: Open the "More" menu in the "Crate {{run_id}}" row and choose "Rename"
    assertions: [{ kind: visible, selector: { role: dialog, name: Rename product } }]
  - id: rename
    goal: Type "Chest {{run_id}}" in the text field of the dialog and click OK
    assertions:
      - kind: network
        method: PATCH
        path: /api/products/{{product}}
        expected_status: 200
        payload_contains: &sent { name: "Chest {{run_id}}" }
      - { kind: visible, selector: { text: Product renamed } }
      - { kind: persistence, path: "/api/products?q={{run_id}}", records_path: $.items, contains: *sent }
  - id: archive
    goal: Hover over "More" in the "Chest {{run_id}}" row, click "Archive", then click "OK" in the "Archive product" dialog
    assertions:
      - { kind: network, method: PATCH, path: "/api/products/{{product}}", expected_status: 200, payload_contains: { status: Archived } }
      - { kind: text, selector: { role: row, has_text: Chest }, contains: Archived }
      - kind: persistence
        path: /api/products?q={{run_id}}
        records_path: $.items
        contains: { id: "{{product}}", status: Archived }
