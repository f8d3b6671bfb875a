---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: gadgets.corpus.levelcheck.test
spec:
  group: corpus.levelcheck.test
  names:
    kind: Gadget
    listKind: GadgetList
    plural: gadgets
    singular: gadget
  scope: Namespaced
  versions:
  - name: v1
    schema:
      openAPIV3Schema:
        description: Gadget specifies a server.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: Spec is the desired state of a Gadget.
            properties:
              metrics:
                description: Metrics enables the metrics endpoint.
                properties:
                  port:
                    description: Port is its TCP port.
                    format: int32
                    type: integer
                required:
                - port
                type: object
              secretName:
                description: SecretName names the Secret with the server's token.
                type: string
              settings:
                additionalProperties:
                  type: string
                description: Settings holds the server's configuration.
                type: object
            required:
            - secretName
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
