- kind: ConfigMap
  versions: [v1]
  base: {data: {a: "1"}}
  edits:
  - data: {a: "2"}
  - data: {b: ""}
  - data: {a: null}
  - data: {"a b": c}
  - data: {a: 1}
  - data: null
  - binaryData: {c: YQ==}
  - binaryData: {a: YQ==}
  - immutable: true
  - immutable: false
- kind: Secret
  versions: [v1]
  fields: [type=Opaque]
  base: {data: {a: YQ==}}
  edits:
  - data: {a: Yg==}
  - data: {b: ""}
  - data: {a: "not base64"}
  - data: null
  - stringData: {a: text, c: more}
  - type: kubernetes.io/tls
  - {type: kubernetes.io/tls, stringData: {tls.crt: a, tls.key: b}}
  - {type: kubernetes.io/basic-auth, stringData: {username: a}}
  - {type: kubernetes.io/dockerconfigjson, stringData: {.dockerconfigjson: "{"}}
  - type: kubernetes.io/service-account-token
  - immutable: true
- kind: ServiceAccount
  versions: [v1]
  base: {}
  edits:
  - secrets: [{name: a, namespace: b}]
  - secrets: [{name: b}]
  - imagePullSecrets: [{name: a}]
  - imagePullSecrets: []
  - automountServiceAccountToken: false
- kind: Namespace
  versions: [v1]
  fields: [status.phase=Active]
  base: {}
  edits:
  - spec: {finalizers: [fidelity.test/f]}
  - spec: {finalizers: []}
  - metadata: {labels: {kubernetes.io/metadata.name: other}}
  status:
  - {phase: Terminating}
  - {phase: Active}
  - {conditions: [{type: NamespaceContentRemaining, status: "False"}]}
- kind: Pod
  versions: [v1]
  podSpec: [spec]
  fields: [spec.nodeName=, spec.nodeName=node-1, status.phase!=Running]
  base: {spec: {containers: [{name: main, image: nginx}]}}
  edits:
  - spec: {nodeName: node-1}
  - spec: {priority: 5}
  status:
  - {phase: Running}
  - {phase: Succeeded}
  - {podIP: 192.0.2.1}
  - {podIPs: [{ip: 192.0.2.2}]}
  - {observedGeneration: 1}
  - {qosClass: Guaranteed}
  - {conditions: [{type: Ready, status: "True"}]}
  - {containerStatuses: [{name: main, ready: true, state: {running: {}}}]}
  - null
- kind: Service
  versions: [v1]
  fields: [spec.type=NodePort]
  base: {spec: {selector: {app: a}, ports: [{port: 80}]}}
  edits:
  - spec: {type: NodePort}
  - spec: {type: LoadBalancer}
  - spec: {type: ClusterIP}
  - spec: {type: ExternalName, externalName: a.example.test}
  - spec: {type: ExternalName}
  - spec: {clusterIP: None}
  - spec: {clusterIP: 10.0.0.50}
  - spec: {clusterIP: null, clusterIPs: null}
  - spec: {clusterIP: null}
  - spec: {selector: null}
  - spec: {selector: {app: b}}
  - spec: {ports: [{port: 80, targetPort: http}]}
  - spec: {ports: [{name: a, port: 80}, {name: b, port: 443, targetPort: 8443}]}
  - spec: {ports: [{name: a, port: 53}, {name: b, port: 53, protocol: UDP}]}
  - spec: {ports: [{port: 80}, {port: 81}]}
  - spec: {type: NodePort, ports: [{port: 80, nodePort: 30001}]}
  - spec: {ports: [{port: 80, nodePort: 80}]}
  - spec: {ports: null}
  - spec: {sessionAffinity: ClientIP}
  - spec: {sessionAffinity: None}
  - spec: {externalTrafficPolicy: Local}
  - spec: {type: LoadBalancer, externalTrafficPolicy: Local}
  - spec: {type: LoadBalancer, allocateLoadBalancerNodePorts: false}
  - spec: {internalTrafficPolicy: Local}
  - spec: {ipFamilyPolicy: PreferDualStack}
  - spec: {publishNotReadyAddresses: true}
  status:
  - {loadBalancer: {ingress: [{ip: 192.0.2.1}]}}
  - {loadBalancer: {ingress: [{hostname: a.example.test}]}}
  - null
- kind: PersistentVolumeClaim
  versions: [v1]
  base: {spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 2Gi}}}}
  edits:
  - spec: {resources: {requests: {storage: 3Gi}}}
  - spec: {resources: {requests: {storage: 1024Mi}}}
  - spec: {resources: null}
  - spec: {accessModes: [ReadWriteMany]}
  - spec: {accessModes: []}
  - spec: {storageClassName: fast}
  - spec: {storageClassName: slow}
  - spec: {volumeName: one}
  - spec: {volumeName: two}
  - spec: {volumeMode: Block}
  - spec: {dataSource: {kind: PersistentVolumeClaim, name: other}}
  status:
  - {phase: Bound, capacity: {storage: 2Gi}, accessModes: [ReadWriteOnce]}
  - {phase: Lost}
  - null
- kind: Event
  versions: [v1]
  fields: [reason=Made, involvedObject.name=a, source=one]
  base: {involvedObject: {kind: Pod, name: a, namespace: NAMESPACE}, reason: Made, type: Normal}
  edits:
  - {message: text, count: 2, lastTimestamp: "2020-01-01T00:00:00Z"}
  - reason: Other
  - source: {component: one}
  - involvedObject: {namespace: other}
  - involvedObject: {namespace: null}
  - eventTime: "2020-01-01T00:00:00.000001Z"
  - {eventTime: "2020-01-01T00:00:00.000001Z", action: Do, reportingComponent: one, reportingInstance: one-1}
- kind: Event
  versions: [events.k8s.io/v1]
  fields: [reason=Made, regarding.name=a]
  base:
    regarding: {kind: Pod, name: a, namespace: NAMESPACE}
    eventTime: "2020-01-01T00:00:00.000001Z"
    reason: Made
    type: Normal
    action: Do
    reportingController: fidelity.test/one
    reportingInstance: one-1
  edits:
  - note: text
  - reason: Other
  - type: Odd
  - action: null
  - eventTime: null
  - deprecatedCount: 2
  - series: {count: 2, lastObservedTime: "2020-01-01T00:01:00.000001Z"}
  - series: {count: 1}
  - related: {kind: Node, name: a}
