name: A group is saved, renamed and deleted
start_url: /admin/auth/group/add/
login: _shared/admin.yaml
steps:
  - goal: Type "qa-{{run_id}}" into "Name" and click "Save"
    assertions: [{ kind: saved }]
  - goal: Open "qa-{{run_id}}", type "new-{{run_id}}" into "Name" and click "Save"
    assertions: [{ kind: saved }]
  - goal: Open "new-{{run_id}}", click "Delete" and click "Yes, I'm sure"
    assertions: [{ kind: deleted, text: "new-{{run_id}}" }]
