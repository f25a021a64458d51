# Version 1 of the scenario format, with every field that needs no other file.
scenario_version: "1"
name: Every field
description: Later releases must go on loading this file.
tags: [sample]
mode: contract
run_id: 3f2b8c1e-5d4a-4c3b-9a2e-1f0e9d8c7b6a
start_url: http://127.0.0.1:8767/
browser:
  viewport: { width: 390, height: 844 }
  locale: de-DE
  timezone: Asia/Tokyo
  color_scheme: dark
limits:
  max_actions: 30
  max_seconds: 60
  model_timeout_seconds: 10
  navigation_timeout_seconds: 10
  input_timeout_seconds: 4
  quiet_seconds: 0.5
steps:
  - id: set-up
    secrets: { key: API_KEY }
    request:
      method: POST
      path: /api/lists
      origin: http://127.0.0.1:8767
      headers: { Authorization: "Bearer {{key}}" }
      body: { name: "qa-{{run_id}}" }
      expected_status: 201
      capture: { list_id: $.id }
  - id: create
    url: /lists/{{list_id}}
    goal: Enter the title and click "Save"
    fixtures: { title: "qa-{{run_id}}" }
    files: { Attachment: scenario-1.yaml }
    dialog: { text: Yes }
    scope: { role: form, name: New todo, within: { testid: main }, frame: { css: iframe } }
    skip_if_absent: false
    reload_after: true
    stubs:
      - { method: GET, path: /api/tips/*, query: { a: b }, status: 200, headers: { X-A: b }, body: [] }
      - { path: /graphql, graphql: Ads, fail: true, delay_seconds: 0.1 }
    capture:
      number: { url: '/todos/(\d+)' }
      link: { selector: { text: Open }, attribute: href, matches: '\w+$' }
    assertions:
      - kind: network
        method: POST
        path: /graphql
        query: { v: 2 }
        headers: { X-Client: web }
        graphql: AddTodo
        expected_status: 200
        count: 1
        payload_contains: { variables: { title: "{{title}}" } }
        response_contains: { data: { todo: { done: false } } }
        response_schema: { type: object, required: [data] }
        capture: { todo_id: $.data.todo.id }
      - { kind: status, method: GET, path: /api/todos, expected_status: 200 }
      - { kind: no_request, method: POST, path: /graphql, graphql: Purge, query: { a: b }, headers: { X-A: b } }
      - { kind: equals, selector: { css: h1 }, expected: Todos }
      - { kind: contains, selector: { css: h1 }, expected: Todo }
      - { kind: count, selector: { role: listitem, has_text: "{{title}}" }, expected: 1 }
      - { kind: attribute, selector: { css: h1 }, name: hidden, expected: null }
      - { kind: visible, selector: { text: Saved } }
      - { kind: hidden, selector: { role: dialog } }
      - { kind: text, selector: { css: li }, contains: qa, every: true }
      - { kind: value, selector: { label: Title }, expected: "" }
      - { kind: state, selector: { label: Title }, checked: false, enabled: true, focused: true, expanded: false }
      - { kind: url, path: /todos/*, matches: todos, query: { saved: 1 } }
      - { kind: title, expected: Todos }
      - { kind: websocket, direction: received, contains: { id: "{{todo_id}}" }, absent: false }
      - { kind: download, name: todos-*.csv, contains: qa, sha256: e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855 }
      - { kind: no_errors, ignore: [favicon] }
      - kind: persistence
        method: POST
        path: /graphql
        origin: http://127.0.0.1:8767
        headers: { X-Client: web }
        query: "{ todos { id } }"
        expected_status: 200
        records_path: $.data.todos
        contains: { id: "{{todo_id}}" }
        absent: false
      - kind: fresh_page
        path: /todos/{{number}}
        assertions: [{ kind: text, selector: { css: h1 }, expected: "{{title}}" }]
cleanup:
  - id: delete
    dialog: accept
    request: { method: POST, path: /api/delete, form: { id: "{{list_id}}" } }
