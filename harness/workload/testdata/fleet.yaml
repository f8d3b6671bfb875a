# A CRD with validation rules that constrain edits, two samples, and a ConfigMap that one refers to.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: fleets.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Fleet, plural: fleets}
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {status: {}}
    schema:
      openAPIV3Schema:
        type: object
        required: [spec]
        properties:
          status: {type: object, x-kubernetes-preserve-unknown-fields: true}
          spec:
            type: object
            required: [image, groups]
            x-kubernetes-validations:
            - rule: self.min <= self.max
            - rule: "!(self.paused && self.tier == 'gold')"
            properties:
              image: {type: string}
              min: {type: integer, minimum: 0, default: 1}
              max: {type: integer, maximum: 9, default: 3}
              epoch: {type: integer, default: 0, x-kubernetes-validations: [{rule: self >= oldSelf}]}
              paused: {type: boolean, default: false}
              tier: {type: string, enum: [bronze, silver, gold], default: bronze}
              zone: {type: string, x-kubernetes-validations: [{rule: self == oldSelf}]}
              code: {type: string, pattern: "^[A-Z]{2}-[a-f]$"}
              interval: {type: string}
              secretName: {type: string}
              configRef:
                type: object
                required: [name]
                properties: {name: {type: string}}
              tags: {type: array, x-kubernetes-list-type: set, maxItems: 3, items: {type: string}}
              groups:
                type: array
                minItems: 1
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [name]
                items:
                  type: object
                  required: [name]
                  properties:
                    name: {type: string}
                    replicas: {type: integer, minimum: 0}
---
apiVersion: example.com/v1
kind: Fleet
metadata: {name: small, namespace: default}
spec:
  image: example.com/app:1.2
  zone: north
  secretName: credentials
  configRef: {name: settings}
  groups: [{name: web, replicas: 2}]
---
apiVersion: example.com/v1
kind: Fleet
metadata: {name: large, namespace: team}
spec:
  image: example.com/app:1.2
  min: 2
  max: 5
  epoch: 1
  tier: silver
  paused: false
  interval: 30s
  tags: [a, b]
  groups: [{name: web, replicas: 3}, {name: db, replicas: 1}]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: settings, namespace: default}
data: {level: info}
