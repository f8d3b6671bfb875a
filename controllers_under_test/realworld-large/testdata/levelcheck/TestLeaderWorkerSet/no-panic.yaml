# A counterexample from levelcheck. Commit it: every run of the test replays it first.
property: no-panic
schedule:
  seed: 0
  actions:
  - id: 1
    do: create
    target: {apiVersion: leaderworkerset.x-k8s.io/v1, kind: LeaderWorkerSet, namespace: default, name: inference}
    body:
      spec:
        leaderWorkerTemplate:
          subGroupPolicy: {}
          workerTemplate:
            spec:
              containers: []
skipped: [1]
format: 1
