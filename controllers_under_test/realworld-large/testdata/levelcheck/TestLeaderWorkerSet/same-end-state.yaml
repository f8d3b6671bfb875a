# A counterexample from levelcheck. Commit it: every run of the test replays it first.
property: same-end-state
schedule:
  seed: 0
  actions:
  - id: 1
    do: delete
    target: {apiVersion: leaderworkerset.x-k8s.io/v1, kind: LeaderWorkerSet, namespace: default, name: inference}
  - id: 2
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
  - id: 3
    do: delete
    target: {apiVersion: leaderworkerset.x-k8s.io/v1, kind: LeaderWorkerSet, namespace: default, name: inference}
  - id: 4
    do: create
    target: {apiVersion: leaderworkerset.x-k8s.io/v1, kind: LeaderWorkerSet, namespace: default, name: inference}
    body:
      spec:
        leaderWorkerTemplate:
          size: 2
          workerTemplate:
            spec:
              containers:
              - image: "example.com/server:1"
                name: server
        replicas: 1
  faults:
  - kind: slow-collection
    at: {action: 3}
    for: {actions: 2}
skipped: [1]
format: 1
