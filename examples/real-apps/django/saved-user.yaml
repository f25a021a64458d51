name: A user and the user's details are saved
start_url: /admin/auth/user/add/
login: _shared/admin.yaml
steps:
  - goal: Fill in the form and click "Save"
    fixtures: { Username: "qa-{{run_id}}" }
    secrets: { Password: APP_PASSWORD, Password confirmation: APP_PASSWORD }
    assertions: [{ kind: saved }]
  - goal: Fill in the form and click "Save"
    fixtures: { First name: Ada, Email address: "{{run_id}}@example.test", Staff status: true, Active: false }
    assertions: [{ kind: saved }]
