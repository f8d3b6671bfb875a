# A counterexample from levelcheck. Commit it: every run of the test replays it first.
property: convergence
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
  faults:
  - kind: stale-cache
    at: {action: 1}
    of: Pod
    for: {time: "2m0s"}
  - kind: stale-cache
    at: {action: 1}
    of: Service
    for: {time: "1m0s"}
format: 1
