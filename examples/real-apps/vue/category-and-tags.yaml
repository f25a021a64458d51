name: A product needs a name, and gets a category and tags
start_url: /products
login: _shared/login.yaml
steps:
  - id: refused
    goal: Click the New product button, then Save
    assertions:
      - { kind: visible, selector: { text: Please enter a name } }
      - { kind: no_request, method: POST, path: /api/products }
  - id: category
    goal: Enter the name and choose "Furniture" > "Seating" > "Sofas" as the category
    fixtures: { Name: "Divan {{run_id}}" }
    assertions: [{ kind: value, selector: { label: Category }, expected: Furniture / Seating / Sofas }]
  - id: save
    goal: Select Eco, Handmade and Sale from Tags, then save
    assertions:
      - kind: network
        method: POST
        path: /api/products
        expected_status: 201
        payload_contains: &sent { name: "Divan {{run_id}}", category: [Furniture, Seating, Sofas], tags: [Eco, Handmade, Sale] }
      - { kind: visible, selector: { text: Product created } }
      - { kind: persistence, path: "/api/products?q={{run_id}}", records_path: $.items, contains: *sent }
