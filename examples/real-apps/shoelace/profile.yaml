name: A profile is saved through controls in shadow roots
start_url: /
steps:
  - id: fill
    goal: Enter the display name, select "Team" from "Plan", turn on "Email alerts" and click "Save"
    fixtures: { Display name: "qa-{{run_id}}" }
    assertions:
      - { kind: visible, selector: { role: dialog, name: "Save this profile?" } }
  - id: confirm
    goal: Click "Confirm" in the "Save this profile?" dialog
    assertions:
      - kind: network
        method: POST
        path: /profiles
        expected_status: 200
        payload_contains: { name: "qa-{{run_id}}", plan: team, alerts: "on" }
      - { kind: text, selector: { role: status }, expected: Saved }
      - { kind: state, selector: { role: switch, name: Email alerts }, checked: true }
      - { kind: persistence, path: /profiles, contains: { name: "qa-{{run_id}}", plan: team } }
