# A counterexample from levelcheck. Commit it: every run of the test replays it first.
property: history-independence
schedule:
  seed: 0
  actions:
  - id: 1
    do: create
    target: {apiVersion: bitnami.com/v1alpha1, kind: SealedSecret, namespace: default, name: database}
    body:
      spec:
        encryptedData: {}
  - id: 2
    do: edit
    target: {apiVersion: bitnami.com/v1alpha1, kind: SealedSecret, namespace: default, name: database}
    body:
      spec:
        template:
          immutable: false
format: 1
