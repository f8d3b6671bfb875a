package gotype

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kjson "sigs.k8s.io/json"
	"sigs.k8s.io/randfill"

	"github.com/levelcheck/levelcheck/internal/fastpath"
	"github.com/levelcheck/levelcheck/internal/jsonvalue"
)

func assertConversionMatchesJSON[T any](t *testing.T) {
	filler := randfill.NewWithSeed(1).NumElements(0, 2).Funcs(
		func(f *metav1.FieldsV1, _ randfill.Continue) {
			assert.NoError(t, f.UnmarshalJSON([]byte(`{"f:a":{}}`)))
		},
		func(info *apiextensionsv1.JSONSchemaProps, c randfill.Continue) {
			*info = apiextensionsv1.JSONSchemaProps{Maximum: new(1.5), Default: &apiextensionsv1.JSON{Raw: []byte(`[1]`)}, Not: &apiextensionsv1.JSONSchemaProps{Type: c.String(0)}}
		},
	)
	for range 10 {
		var filled, expected T
		filler.Fill(&filled)
		text, err := json.Marshal(&filled)
		require.NoError(t, err)
		content, err := ToMap(&filled)
		require.NoError(t, err)
		require.JSONEq(t, string(text), string(jsonvalue.Encode(content)))

		require.NoError(t, json.Unmarshal(text, &expected))
		actual, strictErrors, err := FromMap[T](content)
		require.NoError(t, err)
		require.Empty(t, strictErrors)
		require.True(t, equality.Semantic.DeepEqual(&expected, actual), reflect.TypeFor[T]())
	}
}

func TestConversionMatchesEncodingJSON(t *testing.T) {
	assertConversionMatchesJSON[corev1.Pod](t)
	assertConversionMatchesJSON[corev1.Secret](t)
	assertConversionMatchesJSON[corev1.Service](t)
	assertConversionMatchesJSON[corev1.Node](t)
	assertConversionMatchesJSON[appsv1.StatefulSet](t)
	assertConversionMatchesJSON[batchv1.CronJob](t)
	assertConversionMatchesJSON[eventsv1.Event](t)
	assertConversionMatchesJSON[autoscalingv2.HorizontalPodAutoscaler](t)
	assertConversionMatchesJSON[apiextensionsv1.CustomResourceDefinition](t)
}

func TestFromMapReportsUnknownFieldsAndTypeErrors(t *testing.T) {
	_, strictErrors, err := FromMap[corev1.Pod](map[string]any{"spec": map[string]any{"NodeName": "a"}})
	require.NoError(t, err)
	require.Len(t, strictErrors, 1)
	require.EqualError(t, strictErrors[0], `unknown field "spec.NodeName"`)

	_, _, err = FromMap[corev1.Pod](map[string]any{"spec": map[string]any{"priority": int64(1) << 40}})
	require.ErrorContains(t, err, "spec.priority")
}

type (
	upperCaseString string
	embedded        struct {
		Inner string `json:"inner"`
	}
)

func (s *upperCaseString) UnmarshalText(text []byte) error {
	*s = upperCaseString(strings.ToUpper(string(text)))
	return nil
}

// assertDecodeMatchesUpstream compares Decode with upstream's decoder on valid and invalid JSON for T.
func assertDecodeMatchesUpstream[T any](t *testing.T) {
	for _, value := range []string{`"7"`, `"a"`, `7`, `-7`, `1.5`, `true`, `null`, `{"1":"a"}`, `{"inner":"a"}`, `["a",null]`, `[]`, `{}`} {
		for _, name := range []string{"v", "V", "inner", "-"} {
			text := []byte(`{"` + name + `":` + value + `}`)
			content, _, err := jsonvalue.ParseObject(text)
			require.NoError(t, err)
			var expected, actual T
			randfill.NewWithSeed(1).Funcs(func(*any, randfill.Continue) {}).Fill(&actual)
			expectedErr := kjson.UnmarshalCaseSensitivePreserveInts(text, &expected)
			assert.Equal(t, expectedErr, Decode(content, text, &actual), "%s into %T", text, actual)
			assert.Equal(t, expected, actual, "%s", text)
		}
	}
}

type wrapper[T any] struct {
	V T `json:"v"`
}

func TestDecodeMatchesUpstreamForCustomTypes(t *testing.T) {
	assertDecodeMatchesUpstream[wrapper[string]](t)
	assertDecodeMatchesUpstream[wrapper[*uint8]](t)
	assertDecodeMatchesUpstream[wrapper[float64]](t)
	assertDecodeMatchesUpstream[wrapper[any]](t)
	assertDecodeMatchesUpstream[wrapper[upperCaseString]](t)
	assertDecodeMatchesUpstream[wrapper[json.Number]](t)
	assertDecodeMatchesUpstream[wrapper[json.RawMessage]](t)
	assertDecodeMatchesUpstream[wrapper[[1]string]](t)
	assertDecodeMatchesUpstream[wrapper[[]*string]](t)
	assertDecodeMatchesUpstream[wrapper[map[int]string]](t)
	assertDecodeMatchesUpstream[wrapper[map[upperCaseString]string]](t)
	assertDecodeMatchesUpstream[wrapper[map[string]upperCaseString]](t)
	assertDecodeMatchesUpstream[wrapper[metav1.Time]](t)
	assertDecodeMatchesUpstream[wrapper[embedded]](t)
	assertDecodeMatchesUpstream[struct{ V string }](t)
	assertDecodeMatchesUpstream[struct{ embedded }](t)
	assertDecodeMatchesUpstream[struct {
		embedded
		Outer int `json:"inner"`
	}](t)
	assertDecodeMatchesUpstream[struct {
		V int `json:"v,string"`
	}](t)
	assertDecodeMatchesUpstream[struct {
		V string `json:"-"`
	}](t)
}

func TestDecodeUsesFastPathForBuiltInKinds(t *testing.T) {
	if !fastpath.Enabled() {
		t.Skip("the fast paths are disabled")
	}
	var pod corev1.Pod
	require.NoError(t, Decode(map[string]any{"kind": "Pod", "spec": map[string]any{"nodeName": "a"}}, nil, &pod))
	assert.Equal(t, "a", pod.Spec.NodeName)
}

func TestCachedStructsShareNoMemory(t *testing.T) {
	content := map[string]any{"spec": map[string]any{"containers": []any{map[string]any{"name": "a", "args": []any{"b"}}}}}
	for range 3 {
		var pod corev1.Pod
		require.NoError(t, Decode(content, nil, &pod))
		require.Equal(t, []corev1.Container{{Name: "a", Args: []string{"b"}}}, pod.Spec.Containers)
		pod.Spec.Containers[0].Name, pod.Spec.Containers[0].Args[0] = "changed", "changed"
	}
}
