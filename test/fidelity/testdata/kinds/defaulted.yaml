# The model does not validate these kinds, so a sequence ends when a real server finds one invalid.
- kind: HorizontalPodAutoscaler
  versions: [autoscaling/v2]
  unvalidated: true
  base: {spec: {maxReplicas: 5, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: a}}}
  edits:
  - spec: {minReplicas: 2}
  - spec: {behavior: {scaleDown: {stabilizationWindowSeconds: 60}}}
  status: [{desiredReplicas: 2}]
- kind: NetworkPolicy
  versions: [networking.k8s.io/v1]
  unvalidated: true
  base: {spec: {podSelector: {matchLabels: {app: a}}}}
  edits:
  - spec: {ingress: [{ports: [{port: 80}]}]}
  - spec: {egress: [{ports: [{port: 53, protocol: UDP}]}]}
- kind: Endpoints
  versions: [v1]
  unvalidated: true
  base: {}
  edits: [{subsets: [{addresses: [{ip: 192.0.2.1}], ports: [{port: 80}]}]}]
- kind: EndpointSlice
  versions: [discovery.k8s.io/v1]
  unvalidated: true
  base: {addressType: IPv4}
  edits: [{ports: [{port: 80}]}, {endpoints: [{addresses: [192.0.2.1]}]}]
- kind: StorageClass
  versions: [storage.k8s.io/v1]
  unvalidated: true
  base: {provisioner: fidelity.test/a}
  edits: [{allowVolumeExpansion: true}]
- kind: PriorityClass
  versions: [scheduling.k8s.io/v1]
  unvalidated: true
  base: {value: 1}
  edits: [{description: text}]
- kind: ControllerRevision
  versions: [apps/v1]
  unvalidated: true
  base: {data: {a: b}, revision: 1}
  edits: [{revision: 2}]
- kind: MutatingWebhookConfiguration
  versions: [admissionregistration.k8s.io/v1]
  unvalidated: true
  base: {}
  edits: &webhooks
  - webhooks:
    - name: a.fidelity.test
      sideEffects: None
      admissionReviewVersions: [v1]
      clientConfig: {service: {namespace: absent, name: absent}}
      rules: [{operations: [CREATE], apiGroups: [absent.test], apiVersions: [v1], resources: [absent]}]
- kind: ValidatingWebhookConfiguration
  versions: [admissionregistration.k8s.io/v1]
  unvalidated: true
  base: {}
  edits: *webhooks
