apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: shop
spec:
  secretName: shop-tls
  dnsNames: [shop.example.com]
  privateKey:
    algorithm: ECDSA
  issuerRef:
    name: self-signed
