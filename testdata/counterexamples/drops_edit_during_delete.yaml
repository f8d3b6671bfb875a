# A counterexample from levelcheck. Commit it: every run of the test replays it first.
property: same-end-state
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
    do: create
    target: {apiVersion: corpus.levelcheck.test/v1, kind: Widget, namespace: default, name: b}
    body:
      spec:
        color: red
        replicas: 0
  - id: 3
    do: delete
    target: {apiVersion: corpus.levelcheck.test/v1, kind: Widget, namespace: default, name: b}
  - id: 4
    do: edit
    target: {apiVersion: corpus.levelcheck.test/v1, kind: Widget, namespace: default, name: a}
    body:
      spec:
        replicas: 1
  faults:
  - kind: stale-cache
    at: {action: 3}
    of: Widget
    for: {actions: 2}
format: 1
