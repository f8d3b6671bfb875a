apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: small
spec:
  headGroupSpec:
    template:
      spec:
        containers:
          - name: ray-head
            image: ray
  workerGroupSpecs:
    - groupName: workers
      replicas: 1
      minReplicas: 0
      maxReplicas: 3
      template:
        spec:
          containers:
            - name: ray-worker
              image: ray
