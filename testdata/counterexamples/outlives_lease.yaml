# A counterexample from levelcheck. Commit it: every run of the test replays it first.
property: leader-only
schedule:
  seed: 0
  actions:
  - id: 1
    do: create
    target: {apiVersion: corpus.levelcheck.test/v1, kind: Widget, namespace: default, name: a}
    body:
      spec:
        color: red
        replicas: 0
  faults:
  - kind: failover
    at: {action: 1, verb: create, kind: ConfigMap}
    for: {time: "30s"}
  - kind: stale-cache
    at: {action: 1}
    of: ConfigMap
    for: {time: "1m0s"}
format: 1
