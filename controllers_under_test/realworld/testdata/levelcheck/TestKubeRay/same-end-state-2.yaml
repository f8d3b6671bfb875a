# A counterexample from levelcheck. Commit it: every run of the test replays it first.
property: same-end-state
schedule:
  seed: 16759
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
    do: delete
    target: {apiVersion: ray.io/v1, kind: RayCluster, namespace: default, name: small}
    propagation: Background
  - id: 3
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
          replicas: 2
          template:
            spec:
              containers:
              - image: ray
                name: ray-worker
  - id: 4
    do: delete
    target: {apiVersion: ray.io/v1, kind: RayCluster, namespace: default, name: small}
    propagation: Orphan
  - id: 5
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
        - groupName: workers2
          maxReplicas: 3
          minReplicas: 0
          replicas: 1
          template:
            spec:
              containers:
              - image: ray
                name: ray-worker
        - groupName: workers3
          maxReplicas: 3
          minReplicas: 0
          replicas: 1
          template:
            spec:
              containers:
              - image: ray
                name: ray-worker
  faults:
  - kind: api-error
    at: {action: 1, verb: update, kind: RayCluster, subresource: status, owner: small, skip: 1}
    mode: "500"
  - kind: stale-cache
    at: {action: 2}
    of: Pod
    for: {actions: 2, time: "2m0s"}
  - kind: api-error
    at: {action: 3, verb: create, kind: Service, owner: small}
    mode: "503"
  - kind: duplicate-events
    at: {action: 4}
    of: Service
  - kind: dropped-watch
    at: {action: 4}
    mode: relist
    of: Service
    for: {actions: 3}
format: 1
