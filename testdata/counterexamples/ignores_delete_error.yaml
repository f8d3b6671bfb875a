# A counterexample from levelcheck. Commit it: every run of the test replays it first.
property: idempotence
schedule:
  seed: 0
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
        replicas: 0
  faults:
  - kind: api-error
    at: {action: 2, verb: delete, kind: ConfigMap}
    mode: "500"
  - kind: api-error
    at: {action: 2, verb: delete, kind: ConfigMap, skip: 1}
    mode: "500"
format: 1
