namespace: widget-system
namePrefix: widget-
resources: [../crd, ../rbac, ../webhook]
patches:
- path: selector_patch.yaml
