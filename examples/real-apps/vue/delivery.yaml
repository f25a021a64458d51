name: A delivery is booked for a typed date and time
start_url: /products
login: _shared/login.yaml
steps:
  - id: open
    goal: Click Deliveries in the menu
    assertions: [{ kind: url, path: /deliveries }]
  - id: book
    goal: Fill in the form, choose Express shipping, check Gift wrap and Assembly, and click "Book delivery"
    fixtures: { Reference: "qa-{{run_id}}", Delivery date: 2027-04-26, Delivery time: "14:30" }
    assertions:
      - kind: network
        method: POST
        path: /api/deliveries
        expected_status: 201
        payload_contains: &sent { name: "qa-{{run_id}}", date: "2027-04-26", time: "14:30", shipping: Express, extras: [Gift wrap, Assembly] }
      - { kind: visible, selector: { text: Delivery booked } }
      - { kind: persistence, path: "/api/deliveries?q={{run_id}}", records_path: $.items, contains: *sent }
