apiVersion: corpus.levelcheck.test/v1
kind: Widget
metadata:
  namespace: tenant
  name: a
spec:
  replicas: 2
  color: red
