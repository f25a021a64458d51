name: A product is created in a dialog
start_url: /products
login: _shared/login.yaml
steps:
  - id: open
    goal: Click "New product"
    assertions: [{ kind: visible, selector: { role: dialog, name: New product } }]
  - id: save
    goal: Fill in the form and click "Save"
    fixtures: { Name: "Stool {{run_id}}", Brand: Fjord, Price: "49.50", Stock: "12", Featured: "true" }
    assertions:
      - kind: network
        method: POST
        path: /api/products
        expected_status: 201
        payload_contains: &sent { name: "Stool {{run_id}}", brand: Fjord, price: 49.5, stock: 12, featured: true }
      - { kind: visible, selector: { text: Product created } }
      - { kind: persistence, path: "/api/products?q={{run_id}}", records_path: $.items, contains: *sent }
