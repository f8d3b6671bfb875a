# A counterexample from levelcheck. Commit it: every run of the test replays it first.
property: no-excess
schedule:
  seed: 0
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
          replicas: 1
          template:
            spec:
              containers:
              - image: ray
                name: ray-worker
  faults:
  - kind: stale-cache
    at: {action: 1}
    of: Pod
    for: {time: "1m0s"}
format: 1
