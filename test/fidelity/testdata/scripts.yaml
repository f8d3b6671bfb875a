terminating namespace:
- {send: POST /api/v1/namespaces/going/configmaps, body: &a {metadata: {name: a}}, code: 404}
- {send: POST /api/v1/namespaces, body: &going {metadata: {name: going}}, code: 201}
- {send: POST /api/v1/namespaces/going/configmaps, body: *a, code: 201}
- {send: DELETE /api/v1/namespaces/going, code: 200}
- {send: "POST /api/v1/namespaces/going/configmaps?dryRun=All", body: {metadata: {name: b}}, code: 403, await: true}
- {send: PATCH /api/v1/namespaces/going/configmaps/a, body: {data: {a: b}}, code: 200}
- {send: DELETE /api/v1/namespaces/going/configmaps/a, code: 200}
- {send: PUT /api/v1/namespaces/going/finalize, body: *going, code: 200}
- {send: GET /api/v1/namespaces/going, code: 404}
- {send: DELETE /api/v1/namespaces/default, code: 403}

CRD at run time:
- {send: POST /apis/apiextensions.k8s.io/v1/customresourcedefinitions, body: {metadata: {name: lates.late.test}, spec: {group: late.test}}, code: 422}
- send: POST /apis/apiextensions.k8s.io/v1/customresourcedefinitions
  code: 201
  body:
    metadata: {name: lates.late.test}
    spec:
      group: late.test
      names: {kind: Late, plural: lates}
      scope: Cluster
      versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {size: {type: integer}}}}}]
- {send: GET /apis/late.test/v1, code: 200, await: true, compare: [groupVersion]}
- {send: GET /apis/apiextensions.k8s.io/v1/customresourcedefinitions/lates.late.test, code: 200, compare: [spec, status]}
- {send: POST /apis/late.test/v1/lates, body: {apiVersion: late.test/v1, kind: Late, metadata: {name: a, finalizers: [late.test/f]}, size: 9}, code: 201}
- send: PATCH /apis/apiextensions.k8s.io/v1/customresourcedefinitions/lates.late.test
  code: 200
  compare: [spec, status]
  body: {spec: {versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {size: {type: integer, maximum: 5}}}}}]}}
- {send: "PATCH /apis/late.test/v1/lates/a?dryRun=All", body: {size: 8}, code: 422, await: true}
# Validation ratcheting accepts the unchanged size, although it now exceeds the maximum.
- {send: PATCH /apis/late.test/v1/lates/a, body: {metadata: {labels: {a: b}}}, code: 200}
- {send: DELETE /apis/apiextensions.k8s.io/v1/customresourcedefinitions/lates.late.test, code: 200, compare: [spec, status]}
- {send: "POST /apis/late.test/v1/lates?dryRun=All", body: {apiVersion: late.test/v1, kind: Late, metadata: {name: b}}, code: 403, await: true}
- {send: PATCH /apis/late.test/v1/lates/a, body: {metadata: {finalizers: null}}, code: 200, compare: [size]}
- {send: GET /apis/apiextensions.k8s.io/v1/customresourcedefinitions/lates.late.test, code: 404, await: true}

classes:
- {send: POST /api/v1/namespaces, body: {metadata: {name: classes}}, code: 201}
- {send: POST /apis/scheduling.k8s.io/v1/priorityclasses, body: {metadata: {name: high}, value: 7, preemptionPolicy: Never}, code: 201}
- send: POST /api/v1/namespaces/classes/pods
  body: {metadata: {name: a}, spec: {priorityClassName: high, containers: [{name: a, image: a}]}}
  code: 201
  await: true
- {send: POST /api/v1/namespaces/classes/pods, body: {metadata: {name: b}, spec: {runtimeClassName: absent, containers: [{name: a, image: a}]}}, code: 403}

paths:
- {send: GET /api/v1/absent, code: 404}
- {send: GET /api/v1/namespaces/default/configmaps/a/status, code: 404}
- {send: POST /api/v1/configmaps, body: *a, code: 405}
- {send: DELETE /api/v1/namespaces, code: 405}
- {send: POST /api/v1/namespaces/default/configmaps, body: {kind: Secret, metadata: {name: a}}, code: 400}
- {send: POST /api/v1/namespaces/default/configmaps, body: {}, code: 422}
- {send: "GET /api/v1/namespaces/default/configmaps?continue=wrong", code: 400}
- {send: "GET /api/v1/namespaces/default/configmaps?resourceVersion=99999999", code: 504}

system priority classes:
- {send: DELETE /apis/scheduling.k8s.io/v1/priorityclasses/system-node-critical, code: 403}
- {send: POST /api/v1/namespaces/kube-system/pods, body: {metadata: {name: a}, spec: {priorityClassName: system-node-critical, containers: [{name: a, image: a}]}}, code: 201}

tokens:
- {send: POST /api/v1/namespaces, body: {metadata: {name: tokens}}, code: 201}
- {send: &token POST /api/v1/namespaces/tokens/serviceaccounts/a/token, body: {}, code: 404}
- {send: POST /api/v1/namespaces/tokens/serviceaccounts, body: *a, code: 201}
- {send: GET /api/v1/namespaces/tokens/serviceaccounts/a/token, code: 405}
- {send: *token, body: {spec: {expirationSeconds: 599}}, code: 422}
- {send: *token, body: {metadata: {name: b}}, code: 422}
- {send: *token, body: {metadata: {uid: other}}, code: 409}
- {send: *token, body: {spec: {audiences: [one, two]}}, code: 201}
- {send: &review POST /apis/authentication.k8s.io/v1/tokenreviews, body: {spec: {token: $token, audiences: [two, three]}}, code: 201}
- {send: *review, body: {spec: {token: $token, audiences: [three]}}, code: 201}
- {send: *review, body: {spec: {token: other}}, code: 201}
- {send: *review, body: {}, code: 400}
- {send: *token, body: {spec: {boundObjectRef: {apiVersion: v1, kind: ConfigMap, name: a}}}, code: 400}
- {send: *token, body: &bound {spec: {audiences: [one], boundObjectRef: {apiVersion: v1, kind: Pod, name: a}}}, code: 404}
- {send: POST /api/v1/namespaces/tokens/pods, body: {metadata: {name: a}, spec: {serviceAccountName: a, nodeName: absent, containers: [{name: a, image: a}]}}, code: 201}
- {send: *token, body: {spec: {boundObjectRef: {apiVersion: v1, kind: Pod, name: a, uid: other}}}, code: 409}
- {send: *token, body: *bound, code: 201}
- {send: *review, body: {spec: {token: $token, audiences: [one]}}, code: 201}
- {send: POST /apis/authentication.k8s.io/v1/selfsubjectreviews, body: {}, code: 201, compare: [kind]}

access reviews:
- {send: POST /api/v1/namespaces, body: {metadata: {name: access}}, code: 201}
- send: POST /apis/rbac.authorization.k8s.io/v1/namespaces/access/rolebindings
  body: {metadata: {name: b}, roleRef: {kind: Role, name: r}, subjects: [{kind: ServiceAccount, name: a}, {kind: Group, name: g}]}
  code: 201
- send: &access POST /apis/authorization.k8s.io/v1/subjectaccessreviews
  body: &log {spec: {user: "system:serviceaccount:access:a", resourceAttributes: {namespace: access, verb: get, resource: pods, subresource: log, name: p}}}
  code: 201
  awaitText: not found
- send: POST /apis/rbac.authorization.k8s.io/v1/namespaces/access/roles
  body: {metadata: {name: r}, rules: [{verbs: [get], apiGroups: [""], resources: ["*/log"], resourceNames: [p]}]}
  code: 201
- {send: *access, body: *log, code: 201, awaitText: allowed by}
- {send: *access, body: {spec: {groups: [g], resourceAttributes: {namespace: access, verb: get, resource: pods, subresource: log, name: p}}}, code: 201}
- {send: *access, body: {spec: {groups: [g], resourceAttributes: {namespace: access, verb: get, resource: pods, subresource: log}}}, code: 201}
- {send: *access, body: {spec: {groups: [g], resourceAttributes: {verb: get, resource: pods, subresource: log, name: p}}}, code: 201}
- {send: *access, body: {spec: {groups: ["system:authenticated"], nonResourceAttributes: {verb: get, path: /apis/apps}}}, code: 201}
- {send: *access, body: {spec: {groups: ["system:authenticated"], nonResourceAttributes: {verb: get, path: /metrics}}}, code: 201}
- {send: *access, body: {spec: {groups: ["system:masters"], resourceAttributes: {verb: "*"}}}, code: 201}
- {send: *access, body: {spec: {user: u}}, code: 422}
- {send: *access, body: {spec: {resourceAttributes: {}}}, code: 422}
- {send: *access, body: {metadata: {name: a}, spec: {user: u, resourceAttributes: {}}}, code: 422}
- {send: GET /apis/authorization.k8s.io/v1/subjectaccessreviews, code: 405}
- {send: POST /apis/authorization.k8s.io/v1/namespaces/access/localsubjectaccessreviews, body: *log, code: 201}
- {send: POST /apis/authorization.k8s.io/v1/namespaces/absent/localsubjectaccessreviews, body: *log, code: 422}
- {send: POST /apis/authorization.k8s.io/v1/selfsubjectaccessreviews, body: {spec: {resourceAttributes: {verb: get, resource: pods}}}, code: 201}
- {send: POST /apis/authorization.k8s.io/v1/selfsubjectrulesreviews, body: {spec: {namespace: access}}, code: 201}
- {send: POST /apis/authorization.k8s.io/v1/selfsubjectrulesreviews, body: {}, code: 400}

certificate approval:
- {send: &requests POST /apis/certificates.k8s.io/v1/certificatesigningrequests, body: *a, code: 422}
- send: *requests
  code: 201
  compare: [status]
  body:
    metadata: {name: a}
    spec:
      signerName: fidelity.test/a
      usages: [client auth]
      request: LS0tLS1CRUdJTiBDRVJUSUZJQ0FURSBSRVFVRVNULS0tLS0KTUlHTE1EOENBUUF3RERFS01BZ0dBMVVFQXd3QllUQXFNQVVHQXl0bGNBTWhBTjJ0bXFOdWJLVWFEc2w2QmxpVgppOGUzQW0vNjNkVFlTV21EZFRjZmZIWktvQUF3QlFZREsyVndBMEVBaldUMWNxTnZpRkRFUEVkbk92TEE5cEplCk0xMjNyVno0dHptb29MS0xVSUE2NDQxMytFQzVpZFdsd3g2di9KakpJREZwYS92MGhiNXUvMEQyL1JPS0JnPT0KLS0tLS1FTkQgQ0VSVElGSUNBVEUgUkVRVUVTVC0tLS0tCg==
- {send: &signing PATCH /apis/certificates.k8s.io/v1/certificatesigningrequests/a/status, body: &approved {status: {conditions: [{type: Approved, status: "True"}]}}, code: 422}
- {send: PATCH /apis/certificates.k8s.io/v1/certificatesigningrequests/a, body: *approved, code: 200, compare: [metadata, status]}
- {send: &approval PATCH /apis/certificates.k8s.io/v1/certificatesigningrequests/a/approval, body: {status: {conditions: [{type: Approved, status: "False"}]}}, code: 422}
- {send: *approval, body: {status: {certificate: YQ==, conditions: [{type: Approved, status: "True", reason: A}]}}, code: 200, compare: [metadata, status]}
- {send: *approval, body: {status: {conditions: [{type: Approved, status: "True"}, {type: Denied, status: "True"}]}}, code: 422}
- {send: *approval, body: {status: {conditions: null}}, code: 422}
- {send: *signing, body: {status: {certificate: YQ==}}, code: 422}
- send: *signing
  code: 200
  compare: [metadata, status]
  body:
    status:
      conditions: [{type: Approved, status: "True", reason: B}, {type: Other, status: "False"}]
      certificate: LS0tLS1CRUdJTiBDRVJUSUZJQ0FURS0tLS0tCk1JSUJMRENCMzZBREFnRUNBaFIxS1JXWTRPSTlwUmxGRUJQc0lvWWJ5ZWZNdERBRkJnTXJaWEF3RERFS01BZ0cKQTFVRUF3d0JZVEFlRncweU56QXhNRGd3TlRNd01UZGFGdzB5TnpBeU1EY3dOVE13TVRkYU1Bd3hDakFJQmdOVgpCQU1NQVdFd0tqQUZCZ01yWlhBRElRRDRsRDY0MlZoNmR0ci9OTW1SOC8xdnIvZlgzaTlsaG9DbzZZWkZ3ZkY3CmE2TlRNRkV3SFFZRFZSME9CQllFRk42NVQ3dWt4bWhmUTFmOWlOSWFMaHBhZS9LZU1COEdBMVVkSXdRWU1CYUEKRk42NVQ3dWt4bWhmUTFmOWlOSWFMaHBhZS9LZU1BOEdBMVVkRXdFQi93UUZNQU1CQWY4d0JRWURLMlZ3QTBFQQo5Zm45dFlRK241dHlNVi82NHNrYkJLem5hUm85QTdCRkUrNVdTZnRQYnBySm96UmpTR2V0Y09STWM3aHlSMzMxCndGKzRmNDkrMy9HRFVWelBOaWZ1Q2c9PQotLS0tLUVORCBDRVJUSUZJQ0FURS0tLS0tCg==
- {send: *signing, body: {status: {certificate: null}}, code: 422}

eviction:
- {send: POST /api/v1/namespaces, body: {metadata: {name: eviction}}, code: 201}
- {send: &pods POST /api/v1/namespaces/eviction/pods, body: {metadata: {name: a}, spec: &bound-pod {nodeName: node, containers: [{name: a, image: a}]}}, code: 201}
- {send: *pods, body: {metadata: {name: b}, spec: *bound-pod}, code: 201}
- {send: &budgets POST /apis/policy/v1/namespaces/eviction/poddisruptionbudgets, body: {metadata: {name: a}, spec: &budget {minAvailable: 1, selector: {}}}, code: 201}
# A pending Pod is exempt.
- {send: &dry-run "POST /api/v1/namespaces/eviction/pods/b/eviction?dryRun=All", body: &b {metadata: {name: b}}, code: 201}
- {send: PATCH /api/v1/namespaces/eviction/pods/a/status, body: {status: {phase: Running, conditions: [{type: Ready, status: "True"}]}}, code: 200}
- {send: PATCH /api/v1/namespaces/eviction/pods/b/status, body: {status: {phase: Running}}, code: 200}
- {send: &evict POST /api/v1/namespaces/eviction/pods/a/eviction, body: *a, code: 429}
- send: &budget-status PATCH /apis/policy/v1/namespaces/eviction/poddisruptionbudgets/a/status
  body: {status: {observedGeneration: 1, currentHealthy: 1, desiredHealthy: 1}}
  code: 200
- {send: *evict, body: *a, code: 429}
# b is not ready, so it is exempt while the budget is met, or under AlwaysAllow.
- {send: *dry-run, body: *b, code: 201}
- {send: *budget-status, body: {status: {currentHealthy: 0}}, code: 200}
- {send: *dry-run, body: *b, code: 429}
- {send: PATCH /apis/policy/v1/namespaces/eviction/poddisruptionbudgets/a, body: {spec: {unhealthyPodEvictionPolicy: AlwaysAllow}}, code: 200}
- {send: *dry-run, body: *b, code: 201}
- {send: *budget-status, body: {status: {observedGeneration: 2, disruptionsAllowed: 1}}, code: 200}
- {send: "POST /api/v1/namespaces/eviction/pods/a/eviction?dryRun=All", body: *a, code: 201}
- {send: *evict, body: *a, code: 201}
- {send: GET /apis/policy/v1/namespaces/eviction/poddisruptionbudgets/a, code: 200}
- {send: GET /api/v1/namespaces/eviction/pods/a, code: 200}
- {send: *budgets, body: {metadata: {name: b}, spec: *budget}, code: 201}
- {send: *dry-run, body: *b, code: 500}

APIService:
- send: POST /apis/apiregistration.k8s.io/v1/apiservices
  body: {metadata: {name: v1.served.test}, spec: {group: served.test, version: v1, groupPriorityMinimum: 1, versionPriority: 1, service: {namespace: absent, name: a}}}
  code: 201
- {send: PATCH /apis/apiregistration.k8s.io/v1/apiservices/v1.served.test, body: {spec: {caBundle: YQ==}}, code: 200, compare: [spec]}
- {send: DELETE /apis/apiregistration.k8s.io/v1/apiservices/v1.served.test, code: 200}

field selectors:
- {send: POST /api/v1/namespaces, body: {metadata: {name: fields}}, code: 201}
- {send: POST /api/v1/namespaces/fields/pods, body: {metadata: {name: a}, spec: *bound-pod}, code: 201}
- {send: PATCH /api/v1/namespaces/fields/pods/a/status, body: {status: {podIP: 192.0.2.9}}, code: 200}
- {send: "GET /api/v1/namespaces/fields/pods?fieldSelector=status.podIPs=192.0.2.9", code: 200}
- {send: "GET /api/v1/namespaces/fields/pods?fieldSelector=status.podIPs=,spec.host=node", code: 200, compare: [kind]}
- {send: "GET /api/v1/namespaces/fields/replicationcontrollers?fieldSelector=status.replicas=0", code: 200}
- {send: "GET /apis/resource.k8s.io/v1/resourceslices?fieldSelector=spec.nodeName=a,spec.driver=b", code: 200}

defaults of volumes and claims:
- {send: POST /api/v1/namespaces, body: {metadata: {name: volumes}}, code: 201}
- send: POST /api/v1/namespaces/volumes/pods
  code: 201
  body:
    metadata: {name: a}
    spec:
      containers: [{name: a, image: a, env: [{name: A, valueFrom: {fileKeyRef: {volumeName: a, path: a, key: a}}}]}]
      volumes:
      - {name: a}
      - {name: b, image: {reference: b}}
      - {name: c, image: {reference: "c:1"}}
      - {name: d, rbd: {monitors: [a], image: a}}
      - {name: e, azureDisk: {diskName: a, diskURI: "https://a.test/a"}}
      - {name: f, scaleIO: {gateway: a, system: a, volumeName: a, secretRef: {name: a}}}
- send: POST /apis/storage.k8s.io/v1/storageclasses
  body: {metadata: {name: beta, annotations: {storageclass.beta.kubernetes.io/is-default-class: "true"}}, provisioner: fidelity.test/a}
  code: 201
- send: &claims "POST /api/v1/namespaces/volumes/persistentvolumeclaims?dryRun=All"
  body: {metadata: {name: a}, spec: &claim {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
  code: 201
  awaitText: '"beta"'
- {send: *claims, body: {metadata: {name: a, annotations: {volume.beta.kubernetes.io/storage-class: other}}, spec: *claim}, code: 201}
- {send: DELETE /apis/storage.k8s.io/v1/storageclasses/beta, code: 200}
- {send: *claims, body: {metadata: {name: a}, spec: *claim}, code: 201, awaitText: '}},"volumeMode"'}

load balancer class:
- {send: POST /api/v1/namespaces, body: {metadata: {name: balancer}}, code: 201}
- {send: POST /api/v1/namespaces/balancer/services, body: {metadata: {name: a}, spec: {loadBalancerClass: a, ports: [{port: 80}]}}, code: 422}
- {send: POST /api/v1/namespaces/balancer/services, body: {metadata: {name: a}, spec: {type: LoadBalancer, loadBalancerClass: a, ports: [{port: 80}]}}, code: 201}
- {send: PATCH /api/v1/namespaces/balancer/services/a, body: {spec: {loadBalancerClass: b}}, code: 422}
- {send: DELETE /api/v1/namespaces/balancer/services/a, code: 200}

suspended Job without completions:
- {send: POST /api/v1/namespaces, body: {metadata: {name: suspended}}, code: 201}
- send: POST /apis/batch/v1/namespaces/suspended/jobs
  body: {metadata: {name: a}, spec: {suspend: true, completions: 0, template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}}
  code: 201
- send: PATCH /apis/batch/v1/namespaces/suspended/jobs/a/status
  body: {status: {completionTime: "2020-01-01T00:00:00Z", conditions: [{type: SuccessCriteriaMet, status: "True"}, {type: Complete, status: "True"}]}}
  code: 200

omitted node port:
- {send: POST /api/v1/namespaces, body: {metadata: {name: ports}}, code: 201}
- {send: POST /api/v1/namespaces/ports/services, body: {metadata: {name: a}, spec: {type: NodePort, ports: [{port: 80, nodePort: 30071}]}}, code: 201, compare: [spec]}
- {send: PUT /api/v1/namespaces/ports/services/a, body: {metadata: {name: a}, spec: {type: LoadBalancer, ports: [{port: 80}]}}, code: 200, compare: [spec]}
- {send: POST /api/v1/namespaces/ports/services, body: {metadata: {name: b}, spec: {type: LoadBalancer, ports: [{port: 80, nodePort: 30072}]}}, code: 201, compare: [spec]}
- {send: PUT /api/v1/namespaces/ports/services/b, body: {metadata: {name: b}, spec: {type: LoadBalancer, allocateLoadBalancerNodePorts: false, ports: [{port: 80}]}}, code: 200, compare: [spec]}
- {send: POST /api/v1/namespaces/ports/services, body: {metadata: {name: c}, spec: {type: LoadBalancer, allocateLoadBalancerNodePorts: false, ports: [{port: 80, nodePort: 30073}]}}, code: 201, compare: [spec]}
- {send: PUT /api/v1/namespaces/ports/services/c, body: {metadata: {name: c}, spec: {type: LoadBalancer, allocateLoadBalancerNodePorts: false, ports: [{port: 80}]}}, code: 200, compare: [spec]}
- {send: POST /api/v1/namespaces/ports/services, body: {metadata: {name: d}, spec: {type: LoadBalancer, allocateLoadBalancerNodePorts: false, ports: [{port: 80, nodePort: 30074}]}}, code: 201, compare: [spec]}
- {send: PUT /api/v1/namespaces/ports/services/d, body: {metadata: {name: d}, spec: {type: LoadBalancer, ports: [{port: 80}]}}, code: 200, compare: [spec]}
- {send: POST /api/v1/namespaces/ports/services, body: {metadata: {name: e}, spec: {type: LoadBalancer, allocateLoadBalancerNodePorts: false, ports: [{port: 80, nodePort: 30075}]}}, code: 201, compare: [spec]}
- {send: PUT /api/v1/namespaces/ports/services/e, body: {metadata: {name: e}, spec: {type: NodePort, ports: [{port: 80}]}}, code: 200, compare: [spec]}
- {send: DELETE /api/v1/namespaces/ports/services/a, code: 200, compare: [spec]}
- {send: DELETE /api/v1/namespaces/ports/services/b, code: 200, compare: [spec]}
- {send: DELETE /api/v1/namespaces/ports/services/c, code: 200, compare: [spec]}
- {send: DELETE /api/v1/namespaces/ports/services/d, code: 200, compare: [spec]}
- {send: DELETE /api/v1/namespaces/ports/services/e, code: 200, compare: [spec]}

StatefulSet validation:
- {send: POST /api/v1/namespaces, body: {metadata: {name: sets}}, code: 201}
- {send: POST /apis/apps/v1/namespaces/sets/statefulsets, body: {metadata: {name: a}, spec: {selector: {matchLabels: {app: a}}, template: {metadata: {labels: {app: a}}, spec: {containers: [{name: main, image: nginx, volumeMounts: [{name: data, mountPath: /data}]}], volumes: [{name: data, persistentVolumeClaim: {claimName: ""}}]}}, volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]}}, code: 201, compare: [spec]}
- {send: PATCH /apis/apps/v1/namespaces/sets/statefulsets/a, body: {spec: {template: {spec: {volumes: [{name: data, emptyDir: {}, secret: {secretName: a}}, {name: data}]}}}}, code: 200, compare: [spec]}
- {send: PATCH /apis/apps/v1/namespaces/sets/statefulsets/a, body: {spec: {template: {spec: {volumes: [{name: other, secret: {}}, {name: data}]}}}}, code: 422, compare: [spec]}
- {send: PATCH /apis/apps/v1/namespaces/sets/statefulsets/a, body: {spec: {template: {spec: {hostname: $(POD_NAME), subdomain: Not_A_Label}}}}, code: 200, compare: [spec]}
- {send: PATCH /apis/apps/v1/namespaces/sets/statefulsets/a, body: {spec: {persistentVolumeClaimRetentionPolicy: {whenDeleted: Keep, whenScaled: Keep}}}, code: 422, compare: [spec]}
- {send: PATCH /apis/apps/v1/namespaces/sets/statefulsets/a, body: {spec: {ordinals: {start: -1}}}, code: 422, compare: [spec]}
