# A counterexample from levelcheck. Commit it: every run of the test replays it first.
property: history-independence
schedule:
  seed: 0
  actions:
  - id: 1
    do: create
    target: {apiVersion: postgresql.cnpg.io/v1, kind: Cluster, namespace: default, name: orders}
    body:
      spec:
        imagePullSecrets:
        - name: example
        storage:
          size: "1Gi"
  - id: 2
    do: edit
    target: {apiVersion: postgresql.cnpg.io/v1, kind: Cluster, namespace: default, name: orders}
    body:
      spec:
        imagePullSecrets: null
format: 1
