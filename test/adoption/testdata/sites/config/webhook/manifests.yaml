apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: mutating-webhook-configuration}
webhooks:
- name: msite-v1.kb.io
  admissionReviewVersions: [v1]
  sideEffects: None
  clientConfig: {service: {name: webhook-service, namespace: system, path: /mutate-web-example-com-v1-site}}
  rules: [{apiGroups: [web.example.com], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [sites]}]
