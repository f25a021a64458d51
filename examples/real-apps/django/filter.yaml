name: The staff filter hides customers
start_url: /admin/auth/user/
login: _shared/admin.yaml
steps:
  - id: before
    assertions: [{ kind: visible, selector: { role: link, name: customer } }]
  - id: filter
    goal: Click "Yes"
    scope: { css: details, has_text: By staff status }
    assertions:
      - { kind: url, query: { is_staff__exact: "1" } }
      - { kind: visible, selector: { role: link, name: viewer } }
      - { kind: hidden, selector: { role: link, name: customer } }
