# A counterexample from levelcheck. Commit it: every run of the test replays it first.
property: convergence
schedule:
  seed: 0
  actions:
  - id: 1
    do: create
    target: {apiVersion: bitnami.com/v1alpha1, kind: SealedSecret, namespace: default, name: database}
    body:
      spec:
        encryptedData: {}
  faults:
  - kind: api-error
    at: {action: 1, verb: update, kind: SealedSecret, subresource: status}
    mode: "500"
format: 1
