apiVersion: corpus.levelcheck.test/v1
kind: Gadget
metadata:
  name: g
spec:
  secretName: credentials
  metrics:
    port: 9090
---
apiVersion: v1
kind: Secret
metadata:
  name: credentials
stringData:
  token: sample-token
