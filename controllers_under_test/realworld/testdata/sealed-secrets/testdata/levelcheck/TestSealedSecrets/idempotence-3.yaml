# A counterexample from levelcheck. Commit it: every run of the test replays it first.
property: idempotence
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
    do: delete
    target: {apiVersion: bitnami.com/v1alpha1, kind: SealedSecret, namespace: default, name: database}
  - id: 3
    do: create
    target: {apiVersion: bitnami.com/v1alpha1, kind: SealedSecret, namespace: default, name: database}
    body:
      spec:
        encryptedData: {}
  faults:
  - kind: slow-collection
    at: {action: 2}
    for: {actions: 2, time: "1s"}
format: 1
