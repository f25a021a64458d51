name: An order is saved, changed and deleted
start_url: /antd
login: _shared/login.yaml
steps:
  - goal: Click "New order", fill in the form and click "OK"
    fixtures: { Customer: "qa-{{run_id}}", Status: Paid, Extras: Insurance, Quantity: 3, Due date: 2027-03-15, Shipping: Express }
    assertions: [{ kind: saved }]
  - goal: Click "Edit" in the "qa-{{run_id}}" row, type "12" into "Quantity" and click "OK"
    assertions: [{ kind: saved }]
  - goal: Click "Delete" in the "qa-{{run_id}}" row and click "Yes"
    assertions: [{ kind: deleted, text: "qa-{{run_id}}" }]
