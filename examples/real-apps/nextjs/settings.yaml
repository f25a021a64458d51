name: Settings are saved, and changed back
start_url: /tasks
login: _shared/login.yaml
steps:
  - id: open
    goal: Open Settings
    assertions: [{ kind: url, path: /settings }]
  - id: change
    goal: Enter the display name, choose Weekly for the email digest, turn off "Notify me of mentions", tick Product news and save
    fixtures: { Display name: "qa-{{run_id}}" }
    assertions:
      - { kind: network, method: POST, path: /settings, expected_status: 200 }
      - { kind: text, selector: { role: status }, expected: Settings saved }
      - { kind: text, selector: { role: banner }, contains: "qa-{{run_id}}" }
      - kind: fresh_page
        path: /settings
        assertions:
          - { kind: value, selector: { label: Display name }, expected: "qa-{{run_id}}" }
          - { kind: state, selector: { label: Weekly }, checked: true }
          - { kind: state, selector: { label: Notify me of mentions }, checked: false }
          - { kind: state, selector: { label: Product news }, checked: true }
  - id: restore
    goal: Select the Daily radio button, check "Notify me of mentions", uncheck "Product news" and click "Save settings"
    assertions:
      - { kind: network, method: POST, path: /settings, expected_status: 200 }
      - kind: fresh_page
        path: /settings
        assertions:
          - { kind: state, selector: { label: Daily }, checked: true }
          - { kind: state, selector: { label: Notify me of mentions }, checked: true }
          - { kind: state, selector: { label: Product news }, checked: false }
