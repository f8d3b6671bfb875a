# A counterexample from levelcheck. Commit it: every run of the test replays it first.
property: no-leak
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
  faults:
  - kind: restart
    at: {action: 1, verb: create, kind: Bucket}
    mode: crash-after
    for: {actions: 1}
format: 1
