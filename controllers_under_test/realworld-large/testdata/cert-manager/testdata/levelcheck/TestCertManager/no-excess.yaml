# A counterexample from levelcheck. Commit it: every run of the test replays it first.
property: no-excess
schedule:
  seed: 0
  actions:
  - id: 1
    do: create
    target: {apiVersion: cert-manager.io/v1, kind: Certificate, namespace: default, name: shop}
    body:
      spec:
        dnsNames:
        - shop.example.com
        issuerRef:
          name: self-signed
        privateKey:
          algorithm: ECDSA
        secretName: shop-tls
  faults:
  - kind: stale-cache
    at: {action: 1, operator: controller, verb: apply, kind: Secret}
    of: Secret
    for: {actions: 1, time: "2s"}
format: 1
