apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: gadgets.fidelity.test}
spec:
  group: fidelity.test
  names: {kind: Gadget, plural: gadgets, shortNames: [gd]}
  scope: Namespaced
  versions:
  - name: v1
    served: true
    storage: true
    selectableFields: [{jsonPath: .spec.color}]
    subresources:
      status: {}
      scale: {specReplicasPath: .spec.replicas, statusReplicasPath: .status.replicas, labelSelectorPath: .status.selector}
    schema:
      openAPIV3Schema:
        type: object
        required: [spec]
        properties:
          spec:
            type: object
            required: [color]
            x-kubernetes-validations:
            - {rule: "!has(self.max) || !has(self.replicas) || self.replicas <= self.max", message: too many}
            properties:
              color: {type: string, enum: [red, green, blue]}
              replicas: {type: integer, format: int32, minimum: 0, maximum: 10}
              max: {type: integer}
              ratio: {type: number}
              mode: {type: string, default: fast, pattern: "^[a-z]+$", maxLength: 8}
              note: {type: string, nullable: true}
              when: {type: string, format: date-time}
              port: {x-kubernetes-int-or-string: true}
              serial:
                type: string
                x-kubernetes-validations: [{rule: self == oldSelf, message: is immutable}]
              args: {type: array, maxItems: 3, items: {type: string}}
              tags: {type: array, x-kubernetes-list-type: set, items: {type: string}}
              env: {type: object, additionalProperties: {type: string}}
              target:
                type: object
                x-kubernetes-map-type: atomic
                properties: {name: {type: string}, zone: {type: string}}
              tuning:
                type: object
                properties:
                  level: {type: integer, default: 3}
                  deep: {type: object, properties: {flag: {type: boolean}}}
              parts:
                type: array
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [name, side]
                items:
                  type: object
                  required: [name]
                  properties:
                    name: {type: string}
                    side: {type: string, default: left}
                    size: {type: integer}
              free: {type: object, x-kubernetes-preserve-unknown-fields: true}
              template: {type: object, x-kubernetes-embedded-resource: true, x-kubernetes-preserve-unknown-fields: true}
          status:
            type: object
            properties:
              replicas: {type: integer}
              selector: {type: string}
              phase: {type: string, enum: [Up, Down]}
              conditions:
                type: array
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [type]
                items:
                  type: object
                  required: [type, status]
                  properties: {type: {type: string}, status: {type: string}, reason: {type: string, minLength: 1}}
