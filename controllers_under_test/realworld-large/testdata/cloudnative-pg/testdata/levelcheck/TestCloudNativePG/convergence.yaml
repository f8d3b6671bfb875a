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
        instances: 1
        storage: {size: 1Gi}
  - id: 2
    do: delete
    target: {apiVersion: postgresql.cnpg.io/v1, kind: Cluster, namespace: default, name: orders}
  - id: 3
    do: create
    target: {apiVersion: postgresql.cnpg.io/v1, kind: Cluster, namespace: default, name: orders}
    body:
      spec:
        instances: 1
        storage: {size: 1Gi}
  faults:
  - kind: slow-collection
    at: {action: 2, operator: operator}
    for: {actions: 2, time: "5s"}
format: 1
