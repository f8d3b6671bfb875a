# A CRD with 50 spec fields of the usual types, of which the sample sets few.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: databases.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Database, plural: databases}
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        x-kubernetes-validations: [{rule: size(self.metadata.name) <= 100}]
        properties:
          spec:
            type: object
            required: [version]
            properties:
              version: {type: string}
              image: {type: string}
              imagePullPolicy: {type: string}
              replicas: {type: integer, minimum: 1}
              paused: {type: boolean}
              ratio: {type: number}
              mode: {type: string, description: 'Either "standalone" or "cluster".'}
              tier: {type: string, enum: [bronze, silver, gold]}
              configuration: {type: string}
              secretName: {type: string}
              serviceAccountName: {type: string}
              endpointURL: {type: string}
              maxUnavailable: {x-kubernetes-int-or-string: true}
              args: {type: array, items: {type: string}}
              parameters: {type: object, additionalProperties: {type: string}}
              nodeSelector: {type: object, additionalProperties: {type: string}}
              resources:
                type: object
                properties:
                  limits: {type: object, additionalProperties: {x-kubernetes-int-or-string: true}}
                  requests: {type: object, additionalProperties: {x-kubernetes-int-or-string: true}}
              tolerations:
                type: array
                items: {type: object, properties: {key: {type: string}, operator: {type: string}}}
              securityContext: {type: object, properties: {runAsUser: {type: integer}}}
              env:
                type: array
                items: {type: object, required: [name], properties: {name: {type: string}, value: {type: string}}}
              imagePullSecrets:
                type: array
                items: {type: object, properties: {name: {type: string}}}
              service:
                type: object
                properties:
                  type: {type: string}
                  port: {type: integer}
                  annotations: {type: object, additionalProperties: {type: string}}
              tls:
                type: object
                required: [secretRef]
                properties:
                  secretRef: {type: object, required: [name], properties: {name: {type: string}}}
                  verify: {type: boolean}
              backup:
                type: object
                properties:
                  schedule: {type: string}
                  retention:
                    type: object
                    properties:
                      daily: {type: object, properties: {count: {type: integer}, compress: {type: boolean}}}
                      maxAge: {type: string}
              users:
                type: array
                items:
                  type: object
                  required: [name]
                  properties:
                    name: {type: string}
                    isAdmin: {type: boolean}
                    grants: {type: array, items: {type: string}}
              routes:
                type: array
                items: {type: object, required: [host], properties: {host: {type: string}, weight: {type: integer}}}
---
apiVersion: example.com/v1
kind: Database
metadata: {name: orders}
spec:
  version: 16.2.0
  replicas: 2
  configuration: "[server]\nthreads = 4\n"
  parameters: {cache: small}
  service: {port: 5432}
  users: [{name: reader}]
