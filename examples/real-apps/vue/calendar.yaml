name: A day is picked from the calendar, and a region from a tree
start_url: /deliveries
login: _shared/login.yaml
steps:
  - id: day
    goal: Open the "Delivery date" calendar, click the next month arrow and pick 15
    assertions: [{ kind: value, selector: { label: Delivery date }, expected: "2027-04-15" }]
  - id: book
    goal: Open the Region dropdown, expand Europe and choose Norway. Then enter the reference and book the delivery
    fixtures: { Reference: "qa-{{run_id}}" }
    assertions:
      - kind: network
        method: POST
        path: /api/deliveries
        expected_status: 201
        payload_contains: &sent { name: "qa-{{run_id}}", date: "2027-04-15", region: Norway }
      - { kind: visible, selector: { text: Delivery booked } }
      - { kind: persistence, path: "/api/deliveries?q={{run_id}}", records_path: $.items, contains: *sent }
