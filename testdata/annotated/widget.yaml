apiVersion: corpus.levelcheck.test/v1
kind: Widget
metadata:
  name: a
  annotations:
    example.com/team: storage
spec:
  replicas: 2
  color: red
