apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: defaults}
webhooks:
- name: widgets.example.com
  namespaceSelector:
    matchLabels: {widgets: enabled}
