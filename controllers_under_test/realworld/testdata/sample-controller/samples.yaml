apiVersion: samplecontroller.k8s.io/v1alpha1
kind: Foo
metadata:
  name: site
spec:
  deploymentName: site
  replicas: 2
