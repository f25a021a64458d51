name: A review has stars and a score
start_url: /reviews
login: _shared/login.yaml
steps:
  - id: stars
    goal: Give a rating of 4 stars
    assertions: [{ kind: attribute, selector: { css: .el-rate }, name: aria-valuenow, expected: "4" }]
  - id: send
    goal: Set the "Likely to recommend" slider to 8, write the comment and click Send review
    fixtures: { Comment: "Always on time {{run_id}}" }
    assertions:
      - kind: network
        method: POST
        path: /api/reviews
        expected_status: 201
        payload_contains: &sent { name: "Always on time {{run_id}}", rating: 4, recommend: 8 }
      - { kind: visible, selector: { text: Review sent } }
      - { kind: persistence, path: "/api/reviews?q={{run_id}}", records_path: $.items, contains: *sent }
