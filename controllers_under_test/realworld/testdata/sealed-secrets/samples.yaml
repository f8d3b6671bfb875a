# The data is in the template, so that the repository needs no private key.
apiVersion: bitnami.com/v1alpha1
kind: SealedSecret
metadata:
  name: database
spec:
  encryptedData: {}
  template:
    metadata:
      labels:
        app: shop
    data:
      host: database.example.com
