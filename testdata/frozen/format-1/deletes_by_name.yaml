# A counterexample from levelcheck. Commit it: every run of the test replays it first.
property: no-excess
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
  - id: 2
    do: delete
    target: {apiVersion: corpus.levelcheck.test/v1, kind: Widget, namespace: default, name: a}
  - id: 3
    do: create
    target: {apiVersion: corpus.levelcheck.test/v1, kind: Widget, namespace: default, name: a}
    body:
      spec:
        color: red
        replicas: 0
  faults:
  - kind: rewind
    at: {action: 3}
    mode: "1"
    of: Widget
    for: {time: "1s"}
format: 1
