# A counterexample from levelcheck. Commit it: every run of the test replays it first.
property: no-excess
schedule:
  seed: 0
  actions:
  - id: 1
    do: create
    target: {apiVersion: postgresql.cnpg.io/v1, kind: Cluster, namespace: default, name: orders}
    body:
      spec:
        instances: 2
        storage:
          size: "1Gi"
  - id: 2
    do: edit
    target: {apiVersion: postgresql.cnpg.io/v1, kind: Cluster, namespace: default, name: orders}
    body:
      spec:
        instances: 1
  faults:
  - kind: stale-cache
    at: {action: 2, operator: operator, verb: delete, kind: Pod, owner: orders}
    of: Pod
    for: {time: "5s"}
format: 1
