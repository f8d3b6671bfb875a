# Cluster-scoped, with no status subresource, and two versions whose schemas differ but are not converted.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: zones.fidelity.test}
spec:
  group: fidelity.test
  names: {kind: Zone, plural: zones}
  scope: Cluster
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec: {type: object, properties: {size: {type: integer}, city: {type: string}, open: {type: boolean, default: true}}}
          status: {type: object, properties: {phase: {type: string}}}
  - name: v2
    served: true
    storage: false
    deprecated: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec: {type: object, properties: {size: {type: integer, minimum: 1}, town: {type: string}, floors: {type: integer, default: 2}}}
          status: {type: object, properties: {phase: {type: string}}}
