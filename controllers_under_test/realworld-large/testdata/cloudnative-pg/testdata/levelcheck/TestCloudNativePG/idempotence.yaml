# A counterexample from levelcheck. Commit it: every run of the test replays it first.
property: idempotence
schedule:
  seed: 101
  actions:
  - id: 1
    do: create
    target: {apiVersion: postgresql.cnpg.io/v1, kind: Cluster, namespace: default, name: orders}
    body:
      spec:
        instances: 1
        storage:
          size: "1Gi"
  - id: 2
    do: drift
    target: {apiVersion: postgresql.cnpg.io/v1, kind: Cluster, namespace: default, name: orders}
    child: {kind: Role, includeUnwatched: true}
format: 2
