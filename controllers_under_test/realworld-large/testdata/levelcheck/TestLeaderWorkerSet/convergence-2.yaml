# A counterexample from levelcheck. Commit it: every run of the test replays it first.
property: convergence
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
  - id: 2
    do: create
    target: {apiVersion: leaderworkerset.x-k8s.io/v1, kind: LeaderWorkerSet, namespace: default, name: inference-2}
    body:
      spec:
        leaderWorkerTemplate:
          workerTemplate:
            spec:
              containers:
              - image: "example.com/server:1"
                name: server
        replicas: 3
  - id: 3
    do: disrupt
    target: {apiVersion: leaderworkerset.x-k8s.io/v1, kind: LeaderWorkerSet, namespace: default, name: inference-2}
    child: {kind: StatefulSet}
    mode: crash
    rush: 5
  faults:
  - kind: stale-cache
    at: {action: 3}
    of: Pod
    for: {time: "1s"}
skipped: [3]
format: 2
