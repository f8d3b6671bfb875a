# Converted, defaulted and validated by the handlers in webhooks_test.go. v2 renames spec.size to spec.count.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: hooks.fidelity.test}
spec:
  group: fidelity.test
  names: {kind: Hook, plural: hooks}
  scope: Namespaced
  conversion: {strategy: Webhook}
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {status: {}}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec: {type: object, properties: {size: {type: integer}, behavior: {type: string}, stamp: {type: string}}}
          status: {type: object, default: {phase: New}, properties: {phase: {type: string}}}
  - name: v2
    served: true
    storage: false
    subresources: {status: {}}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec: {type: object, properties: {count: {type: integer}, behavior: {type: string}, stamp: {type: string}}}
          status: {type: object, properties: {phase: {type: string}}}
