# A counterexample from levelcheck. Commit it: every run of the test replays it first.
property: no-panic
schedule:
  seed: 0
  actions:
  - id: 1
    do: create
    target: {apiVersion: corpus.levelcheck.test/v1, kind: Gadget, namespace: default, name: g}
    body:
      spec:
        secretName: credentials
format: 1
