package webhook

import (
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/levelcheck/levelcheck/internal/jsonvalue"
	"github.com/levelcheck/levelcheck/models/api"
	"github.com/levelcheck/levelcheck/models/apiserver/internal/kind"
)

// Convert calls the conversion webhook at path to convert o to the API version of to.
func Convert(send api.Webhooks, path string, o kind.Object, to *kind.Kind) (kind.Object, error) {
	converted, err := sendConversionReview(send, path, o, to)
	if err != nil {
		return kind.Object{}, fmt.Errorf("conversion webhook for %s, Kind=%s failed: %w", o.Content["apiVersion"], to.Kind, err)
	}
	return converted, nil
}

func sendConversionReview(send api.Webhooks, path string, o kind.Object, to *kind.Kind) (kind.Object, error) {
	body, err := send(path, jsonvalue.Encode(map[string]any{
		"apiVersion": "apiextensions.k8s.io/v1", "kind": "ConversionReview",
		"request": map[string]any{"uid": reviewUID, "desiredAPIVersion": to.APIVersion, "objects": []any{o.Content}},
	}))
	if err != nil {
		return kind.Object{}, err
	}
	review, _, err := jsonvalue.ParseObject(body)
	if err != nil {
		return kind.Object{}, err
	}
	if jsonvalue.Lookup(review, "response", "result", "status") != metav1.StatusSuccess {
		return kind.Object{}, errors.New(jsonvalue.Get[string](review, "response", "result", "message"))
	}
	objects := jsonvalue.Get[[]any](review, "response", "convertedObjects")
	if len(objects) != 1 {
		return kind.Object{}, fmt.Errorf("the response has %d objects, expected 1", len(objects))
	}
	converted := kind.Object{Content: jsonvalue.Get[map[string]any](objects[0]), NeedsNormalization: true}
	if converted.Content["apiVersion"] != to.APIVersion || converted.Content["kind"] != to.Kind {
		return kind.Object{}, fmt.Errorf("the converted object has kind %v and apiVersion %v, expected %s and %s", converted.Content["kind"], converted.Content["apiVersion"], to.Kind, to.APIVersion)
	}
	for _, name := range []string{"name", "namespace", "uid"} {
		if converted.MetaString(name) != o.MetaString(name) {
			return kind.Object{}, fmt.Errorf("the conversion changed metadata.%s", name)
		}
	}
	// A conversion may change only the labels and annotations in metadata.
	returnedMeta := converted.Meta()
	converted.Content["metadata"] = o.ShallowCopy().Meta()
	converted.SetMeta("labels", returnedMeta["labels"])
	converted.SetMeta("annotations", returnedMeta["annotations"])
	return converted, nil
}
