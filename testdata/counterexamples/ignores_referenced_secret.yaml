# A counterexample from levelcheck. Commit it: every run of the test replays it first.
property: idempotence
schedule:
  seed: 0
  actions:
  - id: 1
    do: create
    target: {apiVersion: corpus.levelcheck.test/v1, kind: Gadget, namespace: default, name: g}
    body:
      spec:
        secretName: credentials
  - id: 2
    do: edit
    target: {apiVersion: v1, kind: Secret, namespace: default, name: credentials}
    body:
      stringData:
        token: a
format: 1
