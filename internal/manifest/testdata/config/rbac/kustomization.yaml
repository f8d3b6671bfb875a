resources: [roles.yaml]
