package builtin

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"github.com/levelcheck/levelcheck/internal/jsonvalue"
	"github.com/levelcheck/levelcheck/internal/kubeversion"
	"github.com/levelcheck/levelcheck/models/apiserver/internal/kind"
)

const (
	podYAML        = `{spec: {containers: [{name: c, image: "app:1"}]}}`
	serviceYAML    = `{spec: {type: NodePort, ports: [{port: 80}]}}`
	deploymentYAML = `{spec: {selector: {matchLabels: {app: a}}, template: {metadata: {labels: {app: a}}, spec: {containers: [{name: c, image: app}]}}}}`
)

// emptyCluster is a kind.Cluster without objects.
type emptyCluster struct{}

func (emptyCluster) List(schema.GroupResource) []kind.Object              { return nil }
func (emptyCluster) Get(schema.GroupResource, string, string) kind.Object { return kind.Object{} }
func (emptyCluster) Rand() *rand.Rand                                     { return rand.New(rand.NewPCG(1, 1)) }

// writeObject merges patchYAML into old, and runs the strategy of kindName on the result. It returns
// the prepared object and the paths of its invalid fields.
func writeObject(t *testing.T, kindName, subresource string, old kind.Object, patchYAML string) (kind.Object, []string) {
	t.Helper()
	strategy := Kinds()[slices.IndexFunc(Kinds(), func(k *kind.Kind) bool { return k.Kind == kindName })].Strategy
	var patch map[string]any
	require.NoError(t, yaml.Unmarshal([]byte(patchYAML), &patch))
	o, unknownFields, err := strategy.Normalize(jsonvalue.Merge(old.Content, patch))
	require.NoError(t, err)
	require.Empty(t, unknownFields)
	write := &kind.Write{New: o, Old: old, Subresource: subresource, Cluster: emptyCluster{}}
	require.NoError(t, strategy.Admit(write))
	require.NoError(t, strategy.Prepare(write))
	var invalidFields []string
	for _, err := range strategy.Validate(write) {
		invalidFields = append(invalidFields, err.Field)
	}
	return write.New, invalidFields
}

func TestUpdateValidation(t *testing.T) {
	statefulSetField := "spec"
	if kubeversion.AtLeast(37) {
		statefulSetField = "spec.serviceName"
	}
	for _, testCase := range []struct{ kind, created, patch, expectedField string }{
		{"Deployment", deploymentYAML, `spec: {replicas: -1}`, "spec.replicas"},
		{"Deployment", deploymentYAML, `spec: {template: {metadata: {labels: {app: b}}}}`, "spec.template.metadata.labels"},
		{"StatefulSet", deploymentYAML, `spec: {serviceName: other}`, statefulSetField},
		{"StatefulSet", deploymentYAML, `spec: {ordinals: {start: -1}}`, "spec.ordinals.start"},
		{"StatefulSet", deploymentYAML, `spec: {persistentVolumeClaimRetentionPolicy: {whenScaled: Keep}}`, "spec.persistentVolumeClaimRetentionPolicy.whenScaled"},
		{"Pod", podYAML, `spec: {hostname: other}`, "spec"},
		{"Service", serviceYAML, `spec: {clusterIP: 10.0.0.9}`, "spec.clusterIPs[0]"},
		{"ConfigMap", `{immutable: true, data: {a: b}}`, `data: {a: c}`, "data"},
		{"ControllerRevision", `{data: {a: b}, revision: 1}`, `data: {a: c}`, "data"},
		{"Secret", `{}`, `type: example.test/other`, "type"},
		{"RoleBinding", `roleRef: {kind: Role, name: a}`, `roleRef: {name: b}`, "roleRef"},
	} {
		created, invalidFields := writeObject(t, testCase.kind, "", kind.Object{}, testCase.created)
		require.Empty(t, invalidFields, testCase.kind)
		_, invalidFields = writeObject(t, testCase.kind, "", created, testCase.patch)
		assert.Equal(t, []string{testCase.expectedField}, invalidFields, "%s %s", testCase.kind, testCase.patch)
	}
}

func TestStatefulSetValidationSkipsOverwrittenFields(t *testing.T) {
	created, invalidFields := writeObject(t, "StatefulSet", "", kind.Object{}, `spec:
  selector: {matchLabels: {app: a}}
  volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]
  template:
    metadata: {labels: {app: a}}
    spec:
      hostname: $(POD_NAME)
      subdomain: Not_A_Label
      volumes: [{name: data, persistentVolumeClaim: {claimName: ""}}]
      containers: [{name: c, image: app, volumeMounts: [{name: data, mountPath: /data}]}]`)
	require.Empty(t, invalidFields)
	assert.Equal(t, "$(POD_NAME)", jsonvalue.Get[string](created.Content, "spec", "template", "spec", "hostname"))

	_, invalidFields = writeObject(t, "StatefulSet", "", created, `spec: {template: {spec: {volumes: [{name: other, secret: {}}, {name: data}]}}}`)
	assert.Equal(t, []string{"spec.template.spec.volumes[1].secret.secretName"}, invalidFields, "the volumes of claim templates come first")
}

func TestSpecAndStatusAreWrittenSeparately(t *testing.T) {
	const patch = `{spec: {replicas: 3}, status: {replicas: 2}}`
	getState := func(o kind.Object) []int64 {
		return []int64{o.Generation(), jsonvalue.Get[int64](o.Content, "spec", "replicas"), jsonvalue.Get[int64](o.Content, "status", "replicas")}
	}
	created, _ := writeObject(t, "Deployment", "", kind.Object{}, deploymentYAML)
	assert.Equal(t, []int64{1, 1, 0}, getState(created))
	updated, _ := writeObject(t, "Deployment", "", created, patch)
	assert.Equal(t, []int64{2, 3, 0}, getState(updated))
	updated, _ = writeObject(t, "Deployment", "status", created, patch)
	assert.Equal(t, []int64{1, 1, 2}, getState(updated))
}

func TestServiceKeepsAllocationsUntilTypeChanges(t *testing.T) {
	created, _ := writeObject(t, "Service", "", kind.Object{}, serviceYAML)
	expected := getTyped[corev1.Service](created).Spec
	require.NotEmpty(t, expected.ClusterIP)
	require.GreaterOrEqual(t, expected.Ports[0].NodePort, int32(minNodePort))

	updated, _ := writeObject(t, "Service", "", created, `spec: {clusterIP: null, clusterIPs: null, ports: [{port: 80}]}`)
	assert.Equal(t, expected, getTyped[corev1.Service](updated).Spec)
	updated, _ = writeObject(t, "Service", "", created, `spec: {type: ClusterIP}`)
	assert.Zero(t, getTyped[corev1.Service](updated).Spec.Ports[0].NodePort)
}

func TestDefaultPullPolicy(t *testing.T) {
	for image, expected := range map[string]corev1.PullPolicy{
		"app": corev1.PullAlways, "app:latest": corev1.PullAlways, "example.test:5000/app": corev1.PullAlways,
		"app:1": corev1.PullIfNotPresent, "app@sha256:00": corev1.PullIfNotPresent,
	} {
		assert.Equal(t, expected, getDefaultPullPolicy(image), image)
	}
}
