name: A note with rich text is saved, although no page lists notes
start_url: /tiptap
login: _shared/login.yaml
steps:
  - goal: Fill in the form and click "Save"
    fixtures: { Title: "qa-{{run_id}}", Body: "Fish & chips\nSecond line" }
    assertions: [{ kind: saved, on: /api/notes }]
