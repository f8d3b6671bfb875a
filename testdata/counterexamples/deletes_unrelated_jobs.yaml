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
    do: edit
    target: {apiVersion: corpus.levelcheck.test/v1, kind: Widget, namespace: default, name: a}
  faults:
  - kind: pause
    at: {action: 1, verb: list, kind: Job, skip: 5}
    mode: request
    for: {actions: 1}
  - kind: restart
    at: {action: 2}
    mode: crash
skipped: [2]
format: 1
