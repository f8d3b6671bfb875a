apiVersion: trust.cert-manager.io/v1alpha1
kind: Bundle
metadata:
  name: roots
spec:
  sources:
    - configMap:
        name: first-root
        key: ca.crt
    - inLine: |
        -----BEGIN CERTIFICATE-----
        MIIBmjCCAT+gAwIBAgIUGBOOZQ4TnCSLfmKXyE2g7Q6WvswwCgYIKoZIzj0EAwIw
        ITEfMB0GA1UEAwwWbGV2ZWxjaGVjayBzZWNvbmQgcm9vdDAgFw0yNzAxMDQyMTEw
        MDVaGA8yMTI2MTIxMTIxMTAwNVowITEfMB0GA1UEAwwWbGV2ZWxjaGVjayBzZWNv
        bmQgcm9vdDBZMBMGByqGSM49AgEGCCqGSM49AwEHA0IABPfaUYtXNuCV4/c4+hwh
        mwy5CvxCQqXbWXhq4vkc87IMdOvpe62SmcRdLm9pBVIptOci8dNmrgZjXj/aSHL9
        Yx2jUzBRMB0GA1UdDgQWBBTqwbADTfEAWpRQzUZoEYatbE/OcDAfBgNVHSMEGDAW
        gBTqwbADTfEAWpRQzUZoEYatbE/OcDAPBgNVHRMBAf8EBTADAQH/MAoGCCqGSM49
        BAMCA0kAMEYCIQC5Pdeb2CYdKA9+6uMaEcuiJ2akZqG0JmM4DP6cp1xp5QIhAPWp
        V67k907RKcU/d/Y2PInA38bWEgSrYpgsz/+xDEGK
        -----END CERTIFICATE-----
  target:
    configMap:
      key: bundle.pem
    namespaceSelector:
      matchLabels:
        trust: "yes"
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: first-root
  namespace: cert-manager
data:
  ca.crt: |
    -----BEGIN CERTIFICATE-----
    MIIBmDCCAT2gAwIBAgIUd+zgT8B3JZy+87x5wpFlKblbj7kwCgYIKoZIzj0EAwIw
    IDEeMBwGA1UEAwwVbGV2ZWxjaGVjayBmaXJzdCByb290MCAXDTI3MDEwNDIxMTAw
    NVoYDzIxMjYxMjExMjExMDA1WjAgMR4wHAYDVQQDDBVsZXZlbGNoZWNrIGZpcnN0
    IHJvb3QwWTATBgcqhkjOPQIBBggqhkjOPQMBBwNCAASEeORwGykvuDy/bTTEE1d7
    6SYg4SLW9Gu1k3lxH3cx/qx2GD1zzTp0HPZfoe6nSEdPrv5vk2t/px3yFUjxHBI7
    o1MwUTAdBgNVHQ4EFgQU4f6bj49I0SDsQzitR33AmuSe3TIwHwYDVR0jBBgwFoAU
    4f6bj49I0SDsQzitR33AmuSe3TIwDwYDVR0TAQH/BAUwAwEB/zAKBggqhkjOPQQD
    AgNJADBGAiEAgNXS+kS8zfGHglB50157qTnL+40GkcPLExu6NlMWWPsCIQD/8SnI
    DzgaC4qaoHzvp9R7nE29+j8+pKWQKraAPpsUZQ==
    -----END CERTIFICATE-----
---
apiVersion: v1
kind: Namespace
metadata:
  name: shop
  labels:
    trust: "yes"
---
apiVersion: v1
kind: Namespace
metadata:
  name: billing
  labels:
    trust: "yes"
