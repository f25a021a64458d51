network:
  allowed_origins:
    - origin: "{{base_url}}"
      methods: [GET, POST]
