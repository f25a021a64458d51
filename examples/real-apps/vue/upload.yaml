name: A document is uploaded
start_url: /products
login: _shared/login.yaml
steps:
  - id: open
    goal: Click "Documents" in the "Admin" menu
    assertions: [{ kind: url, path: /documents }]
  - id: upload
    goal: Enter the caption and upload the file
    fixtures: { Caption: "qa-{{run_id}}" }
    files: { Click to upload: _shared/prices.txt }
    assertions:
      - kind: network
        method: POST
        path: /api/documents
        expected_status: 201
        payload_contains: &sent { name: "qa-{{run_id}}", file: prices.txt }
      - { kind: visible, selector: { text: Document uploaded } }
      - { kind: persistence, path: "/api/documents?q={{run_id}}", records_path: $.items, contains: *sent }
