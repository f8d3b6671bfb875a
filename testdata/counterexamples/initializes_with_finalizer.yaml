# A counterexample from levelcheck. Commit it: every run of the test replays it first.
property: history-independence
schedule:
  seed: 0
  actions:
  - id: 1
    do: create
    target: {apiVersion: corpus.levelcheck.test/v1, kind: Widget, namespace: default, name: a}
    body:
      metadata:
        finalizers:
        - corpus.levelcheck.test/initialized
      spec:
        color: red
        replicas: 0
format: 1
