# A counterexample from levelcheck. Commit it: every run of the test replays it first.
property: same-end-state
schedule:
  seed: 0
  actions:
  - id: 1
    do: create
    target: {apiVersion: jobset.x-k8s.io/v1alpha2, kind: JobSet, namespace: default, name: train}
  - id: 2
    do: delete
    target: {apiVersion: jobset.x-k8s.io/v1alpha2, kind: JobSet, namespace: default, name: train}
  - id: 3
    do: create
    target: {apiVersion: jobset.x-k8s.io/v1alpha2, kind: JobSet, namespace: default, name: train}
    body:
      spec:
        replicatedJobs:
        - name: workers
          template:
            spec:
              completions: 0
              template:
                spec:
                  containers:
                  - image: busybox
                    name: work
  faults:
  - kind: stale-cache
    at: {action: 2}
    of: Service
    for: {actions: 2}
format: 1
