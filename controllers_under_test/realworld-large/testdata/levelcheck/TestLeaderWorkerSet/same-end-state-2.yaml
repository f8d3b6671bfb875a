# A counterexample from levelcheck. Commit it: every run of the test replays it first.
property: same-end-state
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
        replicas: 1
  - id: 2
    do: create
    target: {apiVersion: leaderworkerset.x-k8s.io/v1, kind: LeaderWorkerSet, namespace: default, name: inference-2}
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
  - id: 3
    do: edit
    target: {apiVersion: leaderworkerset.x-k8s.io/v1, kind: LeaderWorkerSet, namespace: default, name: inference-2}
    body:
      spec:
        leaderWorkerTemplate:
          size: 3
  faults:
  - kind: stale-cache
    at: {action: 1, verb: create, kind: ControllerRevision}
    of: ControllerRevision
    for: {actions: 2}
format: 1
