# A cluster state from levelcheck. Commit it: every run of the test starts the operator on it.
epoch: "2027-01-08T02:31:00Z"
elapsed: "1h12m0.2s"
fixtures:
- apiVersion: v1
  kind: Secret
  metadata:
    name: user
    namespace: default
  stringData:
    pin: "((secret default/user/pin))"
    token: "((secret default/user/token))"
samples:
- apiVersion: corpus.levelcheck.test/v1
  kind: Widget
  metadata:
    name: a
    namespace: default
  spec:
    color: red
    replicas: 2
objects:
- creator: harness
  object:
    apiVersion: v1
    data:
      pin: "((secret default/user/pin base64))"
      token: "((secret default/user/token base64))"
    kind: Secret
    metadata:
      creationTimestamp: "2027-01-08T02:31:41Z"
      managedFields:
      - apiVersion: v1
        fieldsType: FieldsV1
        fieldsV1: {"f:data": {".": {}, "f:pin": {}, "f:token": {}}, "f:type": {}}
        manager: harness
        operation: Update
        time: "2027-01-08T02:31:41Z"
      name: user
      namespace: default
      resourceVersion: "6376"
      uid: "2c5fa91c-b27c-4a30-9728-a5716deb10a7"
    type: Opaque
- creator: user
  object:
    apiVersion: corpus.levelcheck.test/v1
    kind: Widget
    metadata:
      creationTimestamp: "2027-01-08T02:42:41Z"
      generation: 1
      managedFields:
      - apiVersion: corpus.levelcheck.test/v1
        fieldsType: FieldsV1
        fieldsV1: {"f:spec": {".": {}, "f:color": {}, "f:replicas": {}}}
        manager: user
        operation: Update
        time: "2027-01-08T02:42:41Z"
      name: a
      namespace: default
      resourceVersion: "6377"
      uid: "58b36feb-2f47-4722-9558-0f7ae8bac189"
    spec:
      color: red
      replicas: 2
- creator: operator
  createdFor: "58b36feb-2f47-4722-9558-0f7ae8bac189"
  object:
    apiVersion: v1
    data:
      password: "((secret default/a-tls/password base64))"
      tls.crt: "((secret default/a-tls/tls.crt base64))"
    kind: Secret
    metadata:
      creationTimestamp: "2027-01-08T02:42:41Z"
      managedFields:
      - apiVersion: v1
        fieldsType: FieldsV1
        fieldsV1: {"f:data": {".": {}, "f:password": {}, "f:tls.crt": {}}, "f:metadata": {"f:ownerReferences": {".": {}, "k:{\"uid\":\"58b36feb-2f47-4722-9558-0f7ae8bac189\"}": {}}}, "f:type": {}}
        manager: manager
        operation: Update
        time: "2027-01-08T02:42:41Z"
      name: a-tls
      namespace: default
      ownerReferences:
      - apiVersion: corpus.levelcheck.test/v1
        blockOwnerDeletion: true
        controller: true
        kind: Widget
        name: a
        uid: "58b36feb-2f47-4722-9558-0f7ae8bac189"
      resourceVersion: "6378"
      uid: "628b2aea-3e66-4e6f-be77-ea1af633cef6"
    type: Opaque
- creator: operator
  createdFor: "58b36feb-2f47-4722-9558-0f7ae8bac189"
  object:
    apiVersion: apps/v1
    kind: Deployment
    metadata:
      annotations:
        deployment.kubernetes.io/revision: "1"
      creationTimestamp: "2027-01-08T02:42:41Z"
      generation: 1
      managedFields:
      - apiVersion: apps/v1
        fieldsType: FieldsV1
        fieldsV1: {"f:metadata": {"f:annotations": {".": {}, "f:deployment.kubernetes.io/revision": {}}}, "f:status": {"f:availableReplicas": {}, "f:conditions": {".": {}, "k:{\"type\":\"Available\"}": {".": {}, "f:lastTransitionTime": {}, "f:lastUpdateTime": {}, "f:message": {}, "f:reason": {}, "f:status": {}, "f:type": {}}, "k:{\"type\":\"Progressing\"}": {".": {}, "f:lastTransitionTime": {}, "f:lastUpdateTime": {}, "f:message": {}, "f:reason": {}, "f:status": {}, "f:type": {}}}, "f:observedGeneration": {}, "f:readyReplicas": {}, "f:replicas": {}, "f:updatedReplicas": {}}}
        manager: kube-controller-manager
        operation: Update
        subresource: status
        time: "2027-01-08T02:42:41Z"
      - apiVersion: apps/v1
        fieldsType: FieldsV1
        fieldsV1: {"f:metadata": {"f:ownerReferences": {".": {}, "k:{\"uid\":\"58b36feb-2f47-4722-9558-0f7ae8bac189\"}": {}}}, "f:spec": {"f:progressDeadlineSeconds": {}, "f:replicas": {}, "f:revisionHistoryLimit": {}, "f:selector": {}, "f:strategy": {"f:rollingUpdate": {".": {}, "f:maxSurge": {}, "f:maxUnavailable": {}}, "f:type": {}}, "f:template": {"f:metadata": {"f:annotations": {".": {}, "f:ca": {}, "f:config": {}, "f:header": {}, "f:tls-checksum": {}, "f:token-checksum": {}, "f:version": {}}, "f:labels": {".": {}, "f:widget": {}}}, "f:spec": {"f:containers": {"k:{\"name\":\"widget\"}": {".": {}, "f:image": {}, "f:imagePullPolicy": {}, "f:name": {}, "f:resources": {}, "f:terminationMessagePath": {}, "f:terminationMessagePolicy": {}}}, "f:dnsPolicy": {}, "f:restartPolicy": {}, "f:schedulerName": {}, "f:securityContext": {}, "f:terminationGracePeriodSeconds": {}}}}}
        manager: manager
        operation: Update
        time: "2027-01-08T02:42:41Z"
      name: a-server
      namespace: default
      ownerReferences:
      - apiVersion: corpus.levelcheck.test/v1
        blockOwnerDeletion: true
        controller: true
        kind: Widget
        name: a
        uid: "58b36feb-2f47-4722-9558-0f7ae8bac189"
      resourceVersion: "6393"
      uid: "79c18e1a-101e-4e41-91c5-da9a22fad6e2"
    spec:
      progressDeadlineSeconds: 600
      replicas: 2
      revisionHistoryLimit: 10
      selector:
        matchLabels:
          widget: a
      strategy:
        rollingUpdate:
          maxSurge: "25%"
          maxUnavailable: "25%"
        type: RollingUpdate
      template:
        metadata:
          annotations:
            ca: "((secret default/a-tls/tls.crt))"
            config: "requirepass ((secret default/user/token))\nurl db://u:((secret default/a-tls/password))@db"
            header: "dTp((secret default/a-tls/password base64-at-2))"
            tls-checksum: "70846a291cf5b46e7045e4d34f3f12a64b43c0ac8fa9debfea01f90ba300f87b"
            token-checksum: "14d3ac7ecde9b84c2c4a7ac1a62bce584985816e6749c804ac7c307dd1b2c107"
            version: "1"
          labels:
            widget: a
        spec:
          containers:
          - image: "widget:1"
            imagePullPolicy: IfNotPresent
            name: widget
            resources: {}
            terminationMessagePath: "/dev/termination-log"
            terminationMessagePolicy: File
          dnsPolicy: ClusterFirst
          restartPolicy: Always
          schedulerName: default-scheduler
          securityContext: {}
          terminationGracePeriodSeconds: 30
    status:
      availableReplicas: 2
      conditions:
      - lastTransitionTime: "2027-01-08T02:42:41Z"
        lastUpdateTime: "2027-01-08T02:42:41Z"
        message: "Deployment has minimum availability."
        reason: MinimumReplicasAvailable
        status: "True"
        type: Available
      - lastTransitionTime: "2027-01-08T02:42:41Z"
        lastUpdateTime: "2027-01-08T02:42:41Z"
        message: "ReplicaSet \"a-server-8559898d76\" has successfully progressed."
        reason: NewReplicaSetAvailable
        status: "True"
        type: Progressing
      observedGeneration: 1
      readyReplicas: 2
      replicas: 2
      updatedReplicas: 2
- creator: cluster
  object:
    apiVersion: apps/v1
    kind: ReplicaSet
    metadata:
      annotations:
        deployment.kubernetes.io/desired-replicas: "2"
        deployment.kubernetes.io/max-replicas: "3"
        deployment.kubernetes.io/revision: "1"
      creationTimestamp: "2027-01-08T02:42:41Z"
      generation: 1
      labels:
        pod-template-hash: "8559898d76"
        widget: a
      managedFields:
      - apiVersion: apps/v1
        fieldsType: FieldsV1
        fieldsV1: {"f:metadata": {"f:annotations": {".": {}, "f:deployment.kubernetes.io/desired-replicas": {}, "f:deployment.kubernetes.io/max-replicas": {}, "f:deployment.kubernetes.io/revision": {}}, "f:labels": {".": {}, "f:pod-template-hash": {}, "f:widget": {}}, "f:ownerReferences": {".": {}, "k:{\"uid\":\"79c18e1a-101e-4e41-91c5-da9a22fad6e2\"}": {}}}, "f:spec": {"f:replicas": {}, "f:selector": {}, "f:template": {"f:metadata": {"f:annotations": {".": {}, "f:ca": {}, "f:config": {}, "f:header": {}, "f:tls-checksum": {}, "f:token-checksum": {}, "f:version": {}}, "f:labels": {".": {}, "f:pod-template-hash": {}, "f:widget": {}}}, "f:spec": {"f:containers": {"k:{\"name\":\"widget\"}": {".": {}, "f:image": {}, "f:imagePullPolicy": {}, "f:name": {}, "f:resources": {}, "f:terminationMessagePath": {}, "f:terminationMessagePolicy": {}}}, "f:dnsPolicy": {}, "f:restartPolicy": {}, "f:schedulerName": {}, "f:securityContext": {}, "f:terminationGracePeriodSeconds": {}}}}}
        manager: kube-controller-manager
        operation: Update
        time: "2027-01-08T02:42:41Z"
      - apiVersion: apps/v1
        fieldsType: FieldsV1
        fieldsV1: {"f:status": {"f:availableReplicas": {}, "f:fullyLabeledReplicas": {}, "f:observedGeneration": {}, "f:readyReplicas": {}, "f:replicas": {}}}
        manager: kube-controller-manager
        operation: Update
        subresource: status
        time: "2027-01-08T02:42:41Z"
      name: a-server-8559898d76
      namespace: default
      ownerReferences:
      - apiVersion: apps/v1
        blockOwnerDeletion: true
        controller: true
        kind: Deployment
        name: a-server
        uid: "79c18e1a-101e-4e41-91c5-da9a22fad6e2"
      resourceVersion: "6392"
      uid: "7aff301a-7f8f-4a23-b1c0-07ad33886bc2"
    spec:
      replicas: 2
      selector:
        matchLabels:
          pod-template-hash: "8559898d76"
          widget: a
      template:
        metadata:
          annotations:
            ca: "((secret default/a-tls/tls.crt))"
            config: "requirepass ((secret default/user/token))\nurl db://u:((secret default/a-tls/password))@db"
            header: "dTp((secret default/a-tls/password base64-at-2))"
            tls-checksum: "70846a291cf5b46e7045e4d34f3f12a64b43c0ac8fa9debfea01f90ba300f87b"
            token-checksum: "14d3ac7ecde9b84c2c4a7ac1a62bce584985816e6749c804ac7c307dd1b2c107"
            version: "1"
          labels:
            pod-template-hash: "8559898d76"
            widget: a
        spec:
          containers:
          - image: "widget:1"
            imagePullPolicy: IfNotPresent
            name: widget
            resources: {}
            terminationMessagePath: "/dev/termination-log"
            terminationMessagePolicy: File
          dnsPolicy: ClusterFirst
          restartPolicy: Always
          schedulerName: default-scheduler
          securityContext: {}
          terminationGracePeriodSeconds: 30
    status:
      availableReplicas: 2
      fullyLabeledReplicas: 2
      observedGeneration: 1
      readyReplicas: 2
      replicas: 2
- creator: cluster
  object:
    apiVersion: v1
    kind: Pod
    metadata:
      annotations:
        ca: "((secret default/a-tls/tls.crt))"
        config: "requirepass ((secret default/user/token))\nurl db://u:((secret default/a-tls/password))@db"
        header: "dTp((secret default/a-tls/password base64-at-2))"
        tls-checksum: "70846a291cf5b46e7045e4d34f3f12a64b43c0ac8fa9debfea01f90ba300f87b"
        token-checksum: "14d3ac7ecde9b84c2c4a7ac1a62bce584985816e6749c804ac7c307dd1b2c107"
        version: "1"
      creationTimestamp: "2027-01-08T02:42:41Z"
      generateName: a-server-8559898d76-
      generation: 1
      labels:
        pod-template-hash: "8559898d76"
        widget: a
      managedFields:
      - apiVersion: v1
        fieldsType: FieldsV1
        fieldsV1: {"f:metadata": {"f:annotations": {".": {}, "f:ca": {}, "f:config": {}, "f:header": {}, "f:tls-checksum": {}, "f:token-checksum": {}, "f:version": {}}, "f:generateName": {}, "f:labels": {".": {}, "f:pod-template-hash": {}, "f:widget": {}}, "f:ownerReferences": {".": {}, "k:{\"uid\":\"7aff301a-7f8f-4a23-b1c0-07ad33886bc2\"}": {}}}, "f:spec": {"f:containers": {"k:{\"name\":\"widget\"}": {".": {}, "f:image": {}, "f:imagePullPolicy": {}, "f:name": {}, "f:resources": {}, "f:terminationMessagePath": {}, "f:terminationMessagePolicy": {}}}, "f:dnsPolicy": {}, "f:enableServiceLinks": {}, "f:restartPolicy": {}, "f:schedulerName": {}, "f:securityContext": {}, "f:terminationGracePeriodSeconds": {}}}
        manager: kube-controller-manager
        operation: Update
        time: "2027-01-08T02:42:41Z"
      - apiVersion: v1
        fieldsType: FieldsV1
        fieldsV1: {"f:status": {"f:conditions": {"k:{\"type\":\"ContainersReady\"}": {".": {}, "f:lastProbeTime": {}, "f:lastTransitionTime": {}, "f:observedGeneration": {}, "f:status": {}, "f:type": {}}, "k:{\"type\":\"Initialized\"}": {".": {}, "f:lastProbeTime": {}, "f:lastTransitionTime": {}, "f:observedGeneration": {}, "f:status": {}, "f:type": {}}, "k:{\"type\":\"PodReadyToStartContainers\"}": {".": {}, "f:lastProbeTime": {}, "f:lastTransitionTime": {}, "f:observedGeneration": {}, "f:status": {}, "f:type": {}}, "k:{\"type\":\"PodScheduled\"}": {"f:observedGeneration": {}}, "k:{\"type\":\"Ready\"}": {".": {}, "f:lastProbeTime": {}, "f:lastTransitionTime": {}, "f:observedGeneration": {}, "f:status": {}, "f:type": {}}}, "f:containerStatuses": {}, "f:hostIP": {}, "f:hostIPs": {}, "f:observedGeneration": {}, "f:phase": {}, "f:podIP": {}, "f:podIPs": {".": {}, "k:{\"ip\":\"10.148.195.50\"}": {".": {}, "f:ip": {}}}, "f:startTime": {}}}
        manager: kubelet
        operation: Update
        subresource: status
        time: "2027-01-08T02:42:41Z"
      name: a-server-8559898d76-dxkxh
      namespace: default
      ownerReferences:
      - apiVersion: apps/v1
        blockOwnerDeletion: true
        controller: true
        kind: ReplicaSet
        name: a-server-8559898d76
        uid: "7aff301a-7f8f-4a23-b1c0-07ad33886bc2"
      resourceVersion: "6387"
      uid: "30e46f62-d98a-4ca5-a542-e0d948cca23d"
    spec:
      containers:
      - image: "widget:1"
        imagePullPolicy: IfNotPresent
        name: widget
        resources: {}
        terminationMessagePath: "/dev/termination-log"
        terminationMessagePolicy: File
      dnsPolicy: ClusterFirst
      enableServiceLinks: true
      nodeName: node-1
      preemptionPolicy: PreemptLowerPriority
      priority: 0
      restartPolicy: Always
      schedulerName: default-scheduler
      securityContext: {}
      terminationGracePeriodSeconds: 30
      tolerations:
      - effect: NoExecute
        key: node.kubernetes.io/not-ready
        operator: Exists
        tolerationSeconds: 300
      - effect: NoExecute
        key: node.kubernetes.io/unreachable
        operator: Exists
        tolerationSeconds: 300
    status:
      conditions:
      - lastProbeTime: null
        lastTransitionTime: "2027-01-08T02:42:41Z"
        observedGeneration: 1
        status: "True"
        type: PodScheduled
      - lastProbeTime: null
        lastTransitionTime: "2027-01-08T02:42:41Z"
        observedGeneration: 1
        status: "True"
        type: PodReadyToStartContainers
      - lastProbeTime: null
        lastTransitionTime: "2027-01-08T02:42:41Z"
        observedGeneration: 1
        status: "True"
        type: Initialized
      - lastProbeTime: null
        lastTransitionTime: "2027-01-08T02:42:41Z"
        observedGeneration: 1
        status: "True"
        type: ContainersReady
      - lastProbeTime: null
        lastTransitionTime: "2027-01-08T02:42:41Z"
        observedGeneration: 1
        status: "True"
        type: Ready
      containerStatuses:
      - image: "widget:1"
        imageID: "widget:1"
        lastState: {}
        name: widget
        ready: true
        restartCount: 0
        started: true
        state:
          running:
            startedAt: "2027-01-08T02:42:41Z"
      hostIP: "192.0.2.1"
      hostIPs:
      - ip: "192.0.2.1"
      observedGeneration: 1
      phase: Running
      podIP: "10.148.195.50"
      podIPs:
      - ip: "10.148.195.50"
      qosClass: BestEffort
      startTime: "2027-01-08T02:42:41Z"
- creator: cluster
  object:
    apiVersion: v1
    kind: Pod
    metadata:
      annotations:
        ca: "((secret default/a-tls/tls.crt))"
        config: "requirepass ((secret default/user/token))\nurl db://u:((secret default/a-tls/password))@db"
        header: "dTp((secret default/a-tls/password base64-at-2))"
        tls-checksum: "70846a291cf5b46e7045e4d34f3f12a64b43c0ac8fa9debfea01f90ba300f87b"
        token-checksum: "14d3ac7ecde9b84c2c4a7ac1a62bce584985816e6749c804ac7c307dd1b2c107"
        version: "1"
      creationTimestamp: "2027-01-08T02:42:41Z"
      generateName: a-server-8559898d76-
      generation: 1
      labels:
        pod-template-hash: "8559898d76"
        widget: a
      managedFields:
      - apiVersion: v1
        fieldsType: FieldsV1
        fieldsV1: {"f:metadata": {"f:annotations": {".": {}, "f:ca": {}, "f:config": {}, "f:header": {}, "f:tls-checksum": {}, "f:token-checksum": {}, "f:version": {}}, "f:generateName": {}, "f:labels": {".": {}, "f:pod-template-hash": {}, "f:widget": {}}, "f:ownerReferences": {".": {}, "k:{\"uid\":\"7aff301a-7f8f-4a23-b1c0-07ad33886bc2\"}": {}}}, "f:spec": {"f:containers": {"k:{\"name\":\"widget\"}": {".": {}, "f:image": {}, "f:imagePullPolicy": {}, "f:name": {}, "f:resources": {}, "f:terminationMessagePath": {}, "f:terminationMessagePolicy": {}}}, "f:dnsPolicy": {}, "f:enableServiceLinks": {}, "f:restartPolicy": {}, "f:schedulerName": {}, "f:securityContext": {}, "f:terminationGracePeriodSeconds": {}}}
        manager: kube-controller-manager
        operation: Update
        time: "2027-01-08T02:42:41Z"
      - apiVersion: v1
        fieldsType: FieldsV1
        fieldsV1: {"f:status": {"f:conditions": {"k:{\"type\":\"ContainersReady\"}": {".": {}, "f:lastProbeTime": {}, "f:lastTransitionTime": {}, "f:observedGeneration": {}, "f:status": {}, "f:type": {}}, "k:{\"type\":\"Initialized\"}": {".": {}, "f:lastProbeTime": {}, "f:lastTransitionTime": {}, "f:observedGeneration": {}, "f:status": {}, "f:type": {}}, "k:{\"type\":\"PodReadyToStartContainers\"}": {".": {}, "f:lastProbeTime": {}, "f:lastTransitionTime": {}, "f:observedGeneration": {}, "f:status": {}, "f:type": {}}, "k:{\"type\":\"PodScheduled\"}": {"f:observedGeneration": {}}, "k:{\"type\":\"Ready\"}": {".": {}, "f:lastProbeTime": {}, "f:lastTransitionTime": {}, "f:observedGeneration": {}, "f:status": {}, "f:type": {}}}, "f:containerStatuses": {}, "f:hostIP": {}, "f:hostIPs": {}, "f:observedGeneration": {}, "f:phase": {}, "f:podIP": {}, "f:podIPs": {".": {}, "k:{\"ip\":\"10.234.62.133\"}": {".": {}, "f:ip": {}}}, "f:startTime": {}}}
        manager: kubelet
        operation: Update
        subresource: status
        time: "2027-01-08T02:42:41Z"
      name: a-server-8559898d76-hlqbq
      namespace: default
      ownerReferences:
      - apiVersion: apps/v1
        blockOwnerDeletion: true
        controller: true
        kind: ReplicaSet
        name: a-server-8559898d76
        uid: "7aff301a-7f8f-4a23-b1c0-07ad33886bc2"
      resourceVersion: "6390"
      uid: "1a3411db-f715-44fc-b660-5426ab2b974e"
    spec:
      containers:
      - image: "widget:1"
        imagePullPolicy: IfNotPresent
        name: widget
        resources: {}
        terminationMessagePath: "/dev/termination-log"
        terminationMessagePolicy: File
      dnsPolicy: ClusterFirst
      enableServiceLinks: true
      nodeName: node-1
      preemptionPolicy: PreemptLowerPriority
      priority: 0
      restartPolicy: Always
      schedulerName: default-scheduler
      securityContext: {}
      terminationGracePeriodSeconds: 30
      tolerations:
      - effect: NoExecute
        key: node.kubernetes.io/not-ready
        operator: Exists
        tolerationSeconds: 300
      - effect: NoExecute
        key: node.kubernetes.io/unreachable
        operator: Exists
        tolerationSeconds: 300
    status:
      conditions:
      - lastProbeTime: null
        lastTransitionTime: "2027-01-08T02:42:41Z"
        observedGeneration: 1
        status: "True"
        type: PodScheduled
      - lastProbeTime: null
        lastTransitionTime: "2027-01-08T02:42:41Z"
        observedGeneration: 1
        status: "True"
        type: PodReadyToStartContainers
      - lastProbeTime: null
        lastTransitionTime: "2027-01-08T02:42:41Z"
        observedGeneration: 1
        status: "True"
        type: Initialized
      - lastProbeTime: null
        lastTransitionTime: "2027-01-08T02:42:41Z"
        observedGeneration: 1
        status: "True"
        type: ContainersReady
      - lastProbeTime: null
        lastTransitionTime: "2027-01-08T02:42:41Z"
        observedGeneration: 1
        status: "True"
        type: Ready
      containerStatuses:
      - image: "widget:1"
        imageID: "widget:1"
        lastState: {}
        name: widget
        ready: true
        restartCount: 0
        started: true
        state:
          running:
            startedAt: "2027-01-08T02:42:41Z"
      hostIP: "192.0.2.1"
      hostIPs:
      - ip: "192.0.2.1"
      observedGeneration: 1
      phase: Running
      podIP: "10.234.62.133"
      podIPs:
      - ip: "10.234.62.133"
      qosClass: BestEffort
      startTime: "2027-01-08T02:42:41Z"
format: 1
