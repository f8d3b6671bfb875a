# A counterexample from levelcheck. Commit it: every run of the test replays it first.
property: convergence
schedule:
  seed: 0
  actions:
  - id: 1
    do: create
    target: {apiVersion: postgresql.cnpg.io/v1, kind: Cluster, namespace: default, name: orders}
    body:
      spec:
        storage:
          size: "1Gi"
  - id: 2
    do: drift
    target: {apiVersion: postgresql.cnpg.io/v1, kind: Cluster, namespace: default, name: orders}
    child: {kind: PersistentVolumeClaim, includeUnwatched: true}
format: 2
