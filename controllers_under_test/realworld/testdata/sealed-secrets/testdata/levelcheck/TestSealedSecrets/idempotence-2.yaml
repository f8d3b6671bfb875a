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
        template:
          data:
            host: database.example.com
  - id: 2
    do: edit
    target: {apiVersion: bitnami.com/v1alpha1, kind: SealedSecret, namespace: default, name: database}
    body:
      spec:
        template:
          data: null
  faults:
  - kind: partition
    at: {action: 2, verb: update, kind: Secret}
    for: {time: "1s"}
format: 1
