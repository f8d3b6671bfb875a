# A counterexample from levelcheck. Commit it: every run of the test replays it first.
property: no-panic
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
    do: drift
    target: {apiVersion: bitnami.com/v1alpha1, kind: SealedSecret, namespace: default, name: database}
    child: {kind: Secret, includeUnwatched: true}
  faults:
  - kind: dropped-watch
    at: {action: 2}
    mode: relist
    of: Secret
format: 2
