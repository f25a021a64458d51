# The app under test, and nothing else.
network:
  allowed_origins:
    - origin: "{{base_url}}"
      methods: [GET, HEAD, POST, PUT, PATCH, DELETE]
model_disclosure:
  allow_screenshots: true
