# A counterexample from levelcheck. Commit it: every run of the test replays it first.
property: no-excess
schedule:
  seed: 0
  actions:
  - id: 1
    do: create
    target: {apiVersion: leaderworkerset.x-k8s.io/v1, kind: LeaderWorkerSet, namespace: default, name: inference}
    body:
      spec:
        leaderWorkerTemplate:
          workerTemplate:
            spec:
              containers:
              - image: "example.com/server:1"
                name: server
  faults:
  - kind: api-error
    at: {action: 1, verb: apply, kind: StatefulSet}
    mode: "500"
format: 1
