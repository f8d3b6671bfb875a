# A counterexample from levelcheck. Commit it: every run of the test replays it first.
property: no-excess
tries: 20
schedule:
  seed: 1042
  actions:
  - id: 1
    do: create
    target: {apiVersion: corpus.levelcheck.test/v1, kind: Widget, namespace: default, name: a}
    body:
      spec:
        color: red
        replicas: 1
  - id: 2
    do: edit
    target: {apiVersion: corpus.levelcheck.test/v1, kind: Widget, namespace: default, name: a}
    body:
      spec:
        color: null
        note: "((secret default/db/password base64))"
    rush: 0
  - id: 3
    do: drift
    target: {apiVersion: corpus.levelcheck.test/v1, kind: Widget, namespace: default, name: a}
    child: {kind: ConfigMap, name: a-0, index: 1}
  - id: 4
    do: delete
    target: {apiVersion: corpus.levelcheck.test/v1, kind: Widget, namespace: default, name: a}
    propagation: Foreground
  faults:
  - kind: stale-cache
    at: {action: 1}
    of: ConfigMap
    for: {actions: 1, time: "2s"}
  - kind: api-error
    at: {action: 2, operator: second, verb: update, kind: Widget, subresource: status, owner: a, skip: 1}
    mode: "409"
  yields:
  - at: {action: 1, verb: create, kind: ConfigMap}
    steps: 3
skipped: [3]
format: 1
