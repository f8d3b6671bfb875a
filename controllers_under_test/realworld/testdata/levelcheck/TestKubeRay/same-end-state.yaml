# A counterexample from levelcheck. Commit it: every run of the test replays it first.
property: same-end-state
schedule:
  seed: 26589
  actions:
  - id: 1
    do: create
    target: {apiVersion: ray.io/v1, kind: RayCluster, namespace: default, name: small}
    body:
      spec:
        headGroupSpec:
          template:
            spec:
              containers:
              - image: ray
                name: ray-head
        workerGroupSpecs:
        - groupName: workers
          maxReplicas: 3
          minReplicas: 0
          replicas: 1
          template:
            spec:
              containers:
              - image: ray
                name: ray-worker
  - id: 2
    do: edit
    target: {apiVersion: ray.io/v1, kind: RayCluster, namespace: default, name: small}
    body:
      spec:
        workerGroupSpecs:
        - groupName: workers
          maxReplicas: 3
          minReplicas: 3
          replicas: 1
          template:
            spec:
              containers:
              - image: ray
                name: ray-worker
    rush: 1
  - id: 3
    do: edit
    target: {apiVersion: ray.io/v1, kind: RayCluster, namespace: default, name: small}
    body:
      spec:
        idleSuspend: true
  faults:
  - kind: stale-cache
    at: {action: 2, verb: create, kind: Pod, owner: small}
    of: Pod
    for: {actions: 1, time: "2m0s"}
format: 1
