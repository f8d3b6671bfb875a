# A counterexample from levelcheck. Commit it: every run of the test replays it first.
property: idempotence
schedule:
  seed: 0
  actions:
  - id: 1
    do: create
    target: {apiVersion: monitoring.coreos.com/v1, kind: Prometheus, namespace: default, name: main}
    body:
      spec: {}
  - id: 2
    do: drift
    target: {apiVersion: monitoring.coreos.com/v1, kind: Prometheus, namespace: default, name: main}
    child: {kind: StatefulSet, includeUnwatched: true}
  faults:
  - kind: dropped-watch
    at: {action: 2}
    mode: relist
    of: StatefulSet
format: 2
