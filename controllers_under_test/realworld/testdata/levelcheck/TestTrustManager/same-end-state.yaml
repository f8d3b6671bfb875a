# A counterexample from levelcheck. Commit it: every run of the test replays it first.
property: same-end-state
schedule:
  seed: 29593
  actions:
  - id: 1
    do: create
    target: {apiVersion: trust.cert-manager.io/v1alpha1, kind: Bundle, name: roots}
    body:
      spec:
        sources:
        - configMap:
            key: ca.crt
            name: first-root
        - inLine: "-----BEGIN CERTIFICATE-----\nMIIBmjCCAT+gAwIBAgIUGBOOZQ4TnCSLfmKXyE2g7Q6WvswwCgYIKoZIzj0EAwIw\nITEfMB0GA1UEAwwWbGV2ZWxjaGVjayBzZWNvbmQgcm9vdDAgFw0yNzAxMDQyMTEw\nMDVaGA8yMTI2MTIxMTIxMTAwNVowITEfMB0GA1UEAwwWbGV2ZWxjaGVjayBzZWNv\nbmQgcm9vdDBZMBMGByqGSM49AgEGCCqGSM49AwEHA0IABPfaUYtXNuCV4/c4+hwh\nmwy5CvxCQqXbWXhq4vkc87IMdOvpe62SmcRdLm9pBVIptOci8dNmrgZjXj/aSHL9\nYx2jUzBRMB0GA1UdDgQWBBTqwbADTfEAWpRQzUZoEYatbE/OcDAfBgNVHSMEGDAW\ngBTqwbADTfEAWpRQzUZoEYatbE/OcDAPBgNVHRMBAf8EBTADAQH/MAoGCCqGSM49\nBAMCA0kAMEYCIQC5Pdeb2CYdKA9+6uMaEcuiJ2akZqG0JmM4DP6cp1xp5QIhAPWp\nV67k907RKcU/d/Y2PInA38bWEgSrYpgsz/+xDEGK\n-----END CERTIFICATE-----\n"
        target:
          configMap:
            key: bundle.pem
          namespaceSelector:
            matchLabels:
              trust: "yes"
  - id: 2
    do: edit
    target: {apiVersion: trust.cert-manager.io/v1alpha1, kind: Bundle, name: roots}
    body:
      spec:
        sources:
        - inLine: "-----BEGIN CERTIFICATE-----\nMIIBmjCCAT+gAwIBAgIUGBOOZQ4TnCSLfmKXyE2g7Q6WvswwCgYIKoZIzj0EAwIw\nITEfMB0GA1UEAwwWbGV2ZWxjaGVjayBzZWNvbmQgcm9vdDAgFw0yNzAxMDQyMTEw\nMDVaGA8yMTI2MTIxMTIxMTAwNVowITEfMB0GA1UEAwwWbGV2ZWxjaGVjayBzZWNv\nbmQgcm9vdDBZMBMGByqGSM49AgEGCCqGSM49AwEHA0IABPfaUYtXNuCV4/c4+hwh\nmwy5CvxCQqXbWXhq4vkc87IMdOvpe62SmcRdLm9pBVIptOci8dNmrgZjXj/aSHL9\nYx2jUzBRMB0GA1UdDgQWBBTqwbADTfEAWpRQzUZoEYatbE/OcDAfBgNVHSMEGDAW\ngBTqwbADTfEAWpRQzUZoEYatbE/OcDAPBgNVHRMBAf8EBTADAQH/MAoGCCqGSM49\nBAMCA0kAMEYCIQC5Pdeb2CYdKA9+6uMaEcuiJ2akZqG0JmM4DP6cp1xp5QIhAPWp\nV67k907RKcU/d/Y2PInA38bWEgSrYpgsz/+xDEGK\n-----END CERTIFICATE-----\n"
  - id: 3
    do: drift
    target: {apiVersion: trust.cert-manager.io/v1alpha1, kind: Bundle, name: roots}
    body:
      metadata:
        labels: null
    child: {index: 839, includeUnwatched: true}
  - id: 4
    do: edit
    target: {apiVersion: trust.cert-manager.io/v1alpha1, kind: Bundle, name: roots}
    body:
      spec:
        target:
          namespaceSelector:
            matchLabels:
              trust: yes4
  faults:
  - kind: partition
    at: {action: 3, verb: apply, kind: ConfigMap, owner: roots}
    for: {actions: 1, time: "1s"}
format: 2
