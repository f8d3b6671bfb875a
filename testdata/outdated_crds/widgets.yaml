# The Widget CRD as it was when its status had only replicas.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: widgets.corpus.levelcheck.test
spec:
  group: corpus.levelcheck.test
  names: {kind: Widget, listKind: WidgetList, plural: widgets, singular: widget}
  scope: Namespaced
  versions:
  - name: v1
    served: true
    storage: true
    subresources:
      status: {}
    schema:
      openAPIV3Schema:
        type: object
        required: [spec]
        properties:
          metadata:
            type: object
            properties:
              name: {type: string, maxLength: 32}
          spec:
            type: object
            required: [color, replicas]
            properties:
              color: {type: string, enum: [red, green, blue]}
              replicas: {type: integer, format: int32, minimum: 0, maximum: 10}
          status:
            type: object
            properties:
              replicas: {type: integer, format: int32}
