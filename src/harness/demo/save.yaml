name: A saved note is kept
start_url: /
limits: { input_timeout_seconds: 3 }
steps:
  - id: save
    goal: Enter the note and click "Save"
    fixtures: { Note: "Buy milk {{run_id}}" }
    assertions:
      - { kind: visible, selector: { text: "Buy milk {{run_id}}" } }
      - kind: persistence
        path: /api/notes
        records_path: $.notes
        contains: { text: "Buy milk {{run_id}}" }
