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
        replicas: 0
  faults:
  - kind: slow-controller
    at: {action: 1}
    mode: deployment
    for: {time: "1s"}
format: 1
