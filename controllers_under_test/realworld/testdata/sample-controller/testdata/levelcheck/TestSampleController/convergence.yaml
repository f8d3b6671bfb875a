# A counterexample from levelcheck. Commit it: every run of the test replays it first.
property: convergence
schedule:
  seed: 0
  actions:
  - id: 1
    do: create
    target: {apiVersion: samplecontroller.k8s.io/v1alpha1, kind: Foo, namespace: default, name: site-aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa}
    body:
      spec:
        deploymentName: site
        replicas: 2
format: 1
