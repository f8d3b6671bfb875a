# Copy this to .github/workflows/levelcheck.yaml.
name: levelcheck

on:
  pull_request:
  schedule:
    - cron: "17 3 * * *"

permissions:
  contents: read

jobs:
  chaos:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        # Only the length of this list matters: the shard comes from the job's place in it.
        machine: [a, b, c, d]
    env:
      LEVELCHECK_SHARD: ${{ strategy.job-index }}/${{ strategy.job-total }}
      LEVELCHECK_REPORTS: ${{ github.workspace }}/levelcheck-reports
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - name: Gate, with the fixed seed
        if: github.event_name == 'pull_request'
        run: go test -v -run '^TestChaos$' ./...
        env:
          LEVELCHECK_RUNS: 4000
      - name: Fuzz, with fresh seeds
        if: github.event_name == 'schedule'
        run: go test -v -count=1 -timeout=0 -run '^TestChaos$' ./internal/controller
        env:
          LEVELCHECK_TIME: 30m
      - uses: actions/upload-artifact@v4
        if: failure()
        with:
          name: levelcheck-${{ strategy.job-index }}
          path: levelcheck-reports
