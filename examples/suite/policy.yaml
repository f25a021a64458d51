# Read anything on the app; write only to its todos. Everything else is refused.
network:
  allowed_origins:
    - origin: "{{base_url}}"
    - origin: "{{base_url}}"
      methods: [POST, PATCH, DELETE]
      path_prefix: /api/todos
model_disclosure:
  allow_page_text: true
  allow_action_history: true
  allow_screenshots: true
