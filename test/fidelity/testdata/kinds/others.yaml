- kind: PodDisruptionBudget
  versions: [policy/v1]
  base: {spec: {minAvailable: 1, selector: {matchLabels: {app: a}}}}
  edits:
  - spec: {minAvailable: 50%}
  - spec: {minAvailable: 150%}
  - spec: {maxUnavailable: 1}
  - spec: {minAvailable: null, maxUnavailable: 2}
  - spec: {selector: {matchLabels: {tier: b}}}
  - spec: {selector: null}
  status: [{disruptionsAllowed: 1, currentHealthy: 2}, {expectedPods: -1}, null]
- kind: Ingress
  versions: [networking.k8s.io/v1]
  base: {spec: {defaultBackend: &backend {service: {name: a, port: {number: 80}}}}}
  edits:
  - spec: {defaultBackend: null}
  - spec: {defaultBackend: {service: {port: {name: http}}}}
  - spec: {ingressClassName: one}
  - spec: {tls: [{hosts: [a.example.test], secretName: a}]}
  - spec: {rules: [{host: "*.example.test", http: {paths: [{path: /, pathType: Prefix, backend: *backend}]}}]}
  - spec: {rules: [{http: {paths: [{path: /, backend: *backend}]}}]}
  - spec: {rules: [{http: {paths: [{path: a, pathType: Exact, backend: *backend}]}}]}
  - spec: {rules: [{host: Bad_Host}]}
  status: [{loadBalancer: {ingress: [{ip: 192.0.2.1}]}}, null]
- kind: Lease
  versions: [coordination.k8s.io/v1]
  base: {spec: {holderIdentity: one, leaseDurationSeconds: 15}}
  edits:
  - spec: {holderIdentity: two, leaseTransitions: 1}
  - spec: {holderIdentity: ""}
  - spec: {renewTime: "2020-01-01T00:00:00.000001Z"}
  - spec: {renewTime: "2020-01-01T00:00:00Z"}
  - spec: {leaseDurationSeconds: 0}
  - spec: null
- kind: Role
  versions: [rbac.authorization.k8s.io/v1]
  base: &role {rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]}
  edits: &rules
  - rules: [{apiGroups: [apps], resources: ["*"], verbs: ["*"]}]
  - rules: [{resources: [pods], verbs: [get]}]
  - rules: [{apiGroups: [""], resources: [pods]}]
  - rules: [{nonResourceURLs: [/healthz], verbs: [get]}]
  - rules: []
  - rules: null
- kind: ClusterRole
  versions: [rbac.authorization.k8s.io/v1]
  base: *role
  edits: *rules
- kind: RoleBinding
  versions: [rbac.authorization.k8s.io/v1]
  base: &binding {roleRef: {kind: ClusterRole, name: absent}}
  edits: &subjects
  - roleRef: {name: other}
  - roleRef: {kind: Role}
  - subjects: [{kind: User, name: a}, {kind: Group, name: b}]
  - subjects: [{kind: ServiceAccount, name: a}]
  - subjects: [{kind: ServiceAccount, name: a, namespace: b}]
  - subjects: [{kind: Robot, name: a}]
  - subjects: []
- kind: ClusterRoleBinding
  versions: [rbac.authorization.k8s.io/v1]
  base: *binding
  edits: *subjects
