# A cluster state from levelcheck. Commit it: every run of the test starts the operator on it.
epoch: "2027-01-08T02:31:00Z"
elapsed: "1h12m0s"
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
      resourceVersion: "6376"
      uid: "2c5fa91c-b27c-4a30-9728-a5716deb10a7"
    spec:
      color: red
      replicas: 2
- creator: operator
  createdFor: "2c5fa91c-b27c-4a30-9728-a5716deb10a7"
  object:
    apiVersion: v1
    data:
      color: red
    kind: ConfigMap
    metadata:
      creationTimestamp: "2027-01-08T02:42:41Z"
      managedFields:
      - apiVersion: v1
        fieldsType: FieldsV1
        fieldsV1: {"f:data": {".": {}, "f:color": {}}, "f:metadata": {"f:ownerReferences": {".": {}, "k:{\"uid\":\"2c5fa91c-b27c-4a30-9728-a5716deb10a7\"}": {}}}}
        manager: manager
        operation: Update
        time: "2027-01-08T02:42:41Z"
      name: a-config
      namespace: default
      ownerReferences:
      - apiVersion: corpus.levelcheck.test/v1
        blockOwnerDeletion: true
        controller: true
        kind: Widget
        name: a
        uid: "2c5fa91c-b27c-4a30-9728-a5716deb10a7"
      resourceVersion: "6377"
      uid: "58b36feb-2f47-4722-9558-0f7ae8bac189"
format: 1
