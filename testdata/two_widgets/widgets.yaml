# The name of the first Widget is also the color of both.
apiVersion: corpus.levelcheck.test/v1
kind: Widget
metadata:
  name: red
spec:
  replicas: 2
  color: red
---
apiVersion: corpus.levelcheck.test/v1
kind: Widget
metadata:
  name: a
spec:
  replicas: 2
  color: red
