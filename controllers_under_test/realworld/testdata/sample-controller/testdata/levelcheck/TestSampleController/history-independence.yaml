# A counterexample from levelcheck. Commit it: every run of the test replays it first.
property: history-independence
schedule:
  seed: 0
  actions:
  - id: 1
    do: create
    target: {apiVersion: samplecontroller.k8s.io/v1alpha1, kind: Foo, namespace: default, name: site}
    body:
      spec:
        deploymentName: web
  - id: 2
    do: edit
    target: {apiVersion: samplecontroller.k8s.io/v1alpha1, kind: Foo, namespace: default, name: site}
    body:
      spec:
        deploymentName: web2
format: 1
