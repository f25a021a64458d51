name: A customer is suggested, and a warehouse is found in a long list
start_url: /deliveries
login: _shared/login.yaml
steps:
  - id: customer
    goal: Type "Ann" into Customer and pick "Anna Berg" from the suggestions
    assertions: [{ kind: value, selector: { css: .el-autocomplete input }, expected: Anna Berg }]
  - id: book
    goal: Set the reference to "qa-{{run_id}}", select "Warehouse 742" from "Warehouse" and click "Book delivery"
    assertions:
      - kind: network
        method: POST
        path: /api/deliveries
        expected_status: 201
        payload_contains: &sent { name: "qa-{{run_id}}", customer: Anna Berg, warehouse: 742 }
      - { kind: visible, selector: { text: Delivery booked } }
      - { kind: persistence, path: "/api/deliveries?q={{run_id}}", records_path: $.items, contains: *sent }
