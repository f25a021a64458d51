# Runs the examples against the demo app in three shards, then merges their reports.
# To test your own app, change the build job and the `run` line.
name: Examples

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - run: cargo install --locked --no-default-features --path . --root .
      - run: tar -cf bin.tar bin
      - uses: actions/upload-artifact@v4
        with: { name: bin, path: bin.tar }

  shard:
    needs: build
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with: { name: bin }
      - run: tar -xf bin.tar
      - run: >-
          bin/jev-qa run examples/*.json examples/suite/scenarios
          --policy examples/suite/policy.yaml
          --serve 'bin/jev-todo --quiet' --base-url http://127.0.0.1:8767
          --shard ${{ matrix.shard }}/${{ strategy.job-total }}
          --report shard/report.json > /dev/null
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: shard-${{ matrix.shard }}
          path: shard

  merge:
    needs: shard
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    steps:
      - uses: actions/download-artifact@v4
      - run: tar -xf bin/bin.tar
      - run: >-
          bin/jev-qa merge shard-*/report.json
          --report report/report.json --html report/index.html --junit report/junit.xml > /dev/null
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with: { name: report, path: report }
