name: A mail is found, followed, downloaded and deleted
start_url: /
steps:
  - id: send-another
    request:
      method: POST
      path: /api/v1/send
      body:
        From: { Email: shop@example.test }
        To: [{ Email: buyer@example.test }]
        Subject: Newsletter
        Text: Nothing new.
  - id: send
    request:
      method: POST
      path: /api/v1/send
      body:
        From: { Email: shop@example.test }
        To: [{ Email: buyer@example.test }]
        Subject: Receipt {{run_id}}
        HTML: <p>Thank you.</p><a href="/api/v1/info?order={{run_id}}">Track your order</a>
        Attachments: [{ Filename: receipt.txt, Content: VG90YWw6IDQy }]
      capture: { mail_id: $.ID }
    assertions: [{ kind: visible, selector: { text: Newsletter } }]
  - id: search
    goal: Search for "{{run_id}}"
    assertions:
      - { kind: network, method: GET, path: /api/v1/search, expected_status: 200 }
      - { kind: visible, selector: { text: "Receipt {{run_id}}" } }
      - { kind: hidden, selector: { text: Newsletter } }
  - id: follow
    goal: Open "Receipt {{run_id}}" and click "Track your order"
    assertions:
      - { kind: url, path: /api/v1/info, query: { order: "{{run_id}}" } }
  - id: download
    goal: Close this tab, click "Download" and click "Raw message"
    assertions:
      - { kind: download, name: "*.eml", contains: "Receipt {{run_id}}" }
  - id: delete
    goal: Click "Delete"
    assertions:
      - kind: network
        method: DELETE
        path: /api/v1/messages
        expected_status: 200
        payload_contains: { IDs: ["{{mail_id}}"] }
      - { kind: persistence, path: "/api/v1/message/{{mail_id}}", expected_status: 404 }
