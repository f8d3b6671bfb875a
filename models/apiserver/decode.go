package apiserver

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"
	"unicode"
	"unicode/utf8"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/endpoints/handlers/negotiation"
	"sigs.k8s.io/yaml"

	"github.com/levelcheck/levelcheck/internal/fastpath"
	"github.com/levelcheck/levelcheck/internal/jsonvalue"
	"github.com/levelcheck/levelcheck/models/apiserver/internal/builtin"
	"github.com/levelcheck/levelcheck/models/apiserver/internal/kind"
)

// writeOptions holds the query parameters of a create, update or patch.
type writeOptions struct {
	dryRun, force            bool
	manager, fieldValidation string
}

func (c *requestContext) parseWriteOptions(optionsKind string) error {
	o := metav1.PatchOptions{DryRun: c.Query["dryRun"], FieldManager: c.Query.Get("fieldManager"), FieldValidation: c.Query.Get("fieldValidation")}
	if v, ok := c.Query["force"]; ok && c.Method == http.MethodPatch {
		if err := runtime.Convert_Slice_string_To_Pointer_bool(&v, &o.Force, nil); err != nil {
			return apierrors.NewBadRequest(err.Error())
		}
	}
	if errs := metavalidation.ValidatePatchOptions(&o, types.PatchType(c.getMediaType())); len(errs) > 0 {
		return newInvalidOptionsError(optionsKind, errs)
	}
	c.writeOptions = writeOptions{dryRun: len(o.DryRun) > 0, force: o.Force != nil && *o.Force, manager: o.FieldManager, fieldValidation: o.FieldValidation}
	if c.manager == "" {
		c.manager = getDefaultFieldManager(c.UserAgent)
	}
	return nil
}

func newInvalidOptionsError(optionsKind string, errs field.ErrorList) error {
	return apierrors.NewInvalid(schema.GroupKind{Group: metav1.GroupName, Kind: optionsKind}, "", errs)
}

// getDefaultFieldManager derives the field manager of a request that has no fieldManager parameter.
func getDefaultFieldManager(userAgent string) string {
	name, _, _ := strings.Cut(userAgent, "/")
	name = strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return -1
	}, name)
	for len(name) > metavalidation.FieldManagerMaxLength {
		_, size := utf8.DecodeLastRuneInString(name)
		name = name[:len(name)-size]
	}
	return cmp.Or(name, "unknown")
}

func (c *requestContext) getMediaType() string {
	mediaType, _, _ := strings.Cut(c.ContentType, ";")
	return cmp.Or(strings.TrimSpace(mediaType), runtime.ContentTypeJSON)
}

// decodeBody decodes and normalizes the request body. live is the object that it replaces, if any.
func (c *requestContext) decodeBody(live kind.Object) (kind.Object, error) {
	var content map[string]any
	var strictErrors []error
	var err error
	typed, hasType := c.bodyKind.Strategy.(kind.TypedStrategy)
	switch mediaType := c.getMediaType(); {
	case c.Content != nil:
		// A concurrent write makes the server decode it again.
		content = kind.Object{Content: c.Content}.ShallowCopy().Content
	case mediaType == runtime.ContentTypeJSON:
		content, strictErrors, err = jsonvalue.ParseObject(c.Body)
	case mediaType == runtime.ContentTypeYAML:
		content, strictErrors, err = parseYAML(c.Body)
	case mediaType == runtime.ContentTypeProtobuf && hasType:
		decoded := typed.NewObject()
		if _, isAPIService := decoded.(*builtin.APIService); isAPIService {
			return kind.Object{}, kind.UnsupportedError("an APIService as protobuf")
		}
		_, sent, err := protobufCodec.Decode(c.Body, nil, decoded)
		if err != nil {
			return kind.Object{}, c.newDecodeError(err)
		}
		o, err := typed.FromTyped(decoded)
		if err != nil {
			return kind.Object{}, c.newDecodeError(err)
		}
		return o, c.checkTypeMeta(sent.ToAPIVersionAndKind())
	default:
		return kind.Object{}, negotiation.NewUnsupportedMediaTypeError([]string{runtime.ContentTypeJSON, runtime.ContentTypeYAML, runtime.ContentTypeProtobuf})
	}
	if err != nil {
		return kind.Object{}, c.newDecodeError(err)
	}
	if err := c.checkTypeMeta(jsonvalue.Get[string](content, "apiVersion"), jsonvalue.Get[string](content, "kind")); err != nil {
		return kind.Object{}, err
	}
	o, err := c.normalizeBody(content, live, strictErrors)
	if err != nil {
		return kind.Object{}, c.newDecodeError(err)
	}
	return o, nil
}

func (c *requestContext) newDecodeError(err error) error {
	return apierrors.NewBadRequest(fmt.Sprintf("%s in version %q cannot be handled as a %[1]s: %[3]v", c.bodyKind.Kind, c.bodyKind.Version, err))
}

// checkTypeMeta rejects a mismatched apiVersion or kind. Only built-in kinds may omit them.
func (c *requestContext) checkTypeMeta(apiVersion, kindName string) error {
	k := c.bodyKind
	switch {
	case k.IsCustom && kindName == "":
		return apierrors.NewBadRequest("the object provided is unrecognized (must be of type " + k.Kind + "): Object 'Kind' is missing")
	case apiVersion != k.APIVersion && (apiVersion != "" || k.IsCustom):
		return apierrors.NewBadRequest(fmt.Sprintf("the API version in the data (%s) does not match the expected API version (%s)", apiVersion, k.APIVersion))
	case kindName != k.Kind && kindName != "" && !k.IsCustom:
		return apierrors.NewBadRequest(fmt.Sprintf("%s in version %q cannot be handled as a %s", kindName, k.Version, k.Kind))
	}
	return nil
}

// normalizeBody prunes and defaults content, and handles unknown fields according to fieldValidation.
func (c *requestContext) normalizeBody(content map[string]any, live kind.Object, strictErrors []error) (kind.Object, error) {
	normalizeContent := c.bodyKind.Strategy.Normalize
	// Sharing an unchanged spec with live makes every later comparison and conversion of it cheap.
	if spec := live.Content["spec"]; spec != nil && fastpath.Enabled() && jsonvalue.Equal(content["spec"], spec) {
		content["spec"] = spec
		if typed, ok := c.bodyKind.Strategy.(kind.TypedStrategy); ok && c.bodyKind.ReusesStoredSpec {
			normalizeContent = func(content map[string]any) (kind.Object, []error, error) {
				return typed.NormalizeWithSpecOf(live, content)
			}
		}
	}
	o, unknown, err := normalize(normalizeContent, content, live)
	if err != nil {
		return o, err
	}
	return o, c.reportStrictErrors(append(strictErrors, unknown...))
}

// normalize calls normalizeContent, which prunes and defaults content. For speed, it skips managedFields if they equal
// those of live.
func normalize(normalizeContent func(map[string]any) (kind.Object, []error, error), content map[string]any, live kind.Object) (kind.Object, []error, error) {
	meta, storedManagedFields := kind.Object{Content: content}.Meta(), live.Meta()["managedFields"]
	unchanged := storedManagedFields != nil && jsonvalue.Equal(meta["managedFields"], storedManagedFields)
	if unchanged {
		delete(meta, "managedFields")
	}
	o, unknown, err := normalizeContent(content)
	if err == nil && unchanged {
		o.SetMeta("managedFields", storedManagedFields)
	}
	return o, unknown, err
}

func (c *requestContext) reportStrictErrors(errs []error) error {
	if len(errs) == 0 || c.fieldValidation == metav1.FieldValidationIgnore {
		return nil
	}
	if c.fieldValidation == metav1.FieldValidationStrict {
		return runtime.NewStrictDecodingError(errs)
	}
	for _, err := range errs {
		c.warnings = append(c.warnings, err.Error())
	}
	return nil
}

func parseYAML(data []byte) (map[string]any, []error, error) {
	if content, strictErrors, err := jsonvalue.ParseObject(data); err == nil {
		return content, strictErrors, nil
	}
	var strictErrors []error
	converted, err := yaml.YAMLToJSONStrict(data)
	if err != nil {
		strictErrors = append(strictErrors, err)
		if converted, err = yaml.YAMLToJSON(data); err != nil {
			return nil, nil, err
		}
	}
	content, _, err := jsonvalue.ParseObject(converted)
	return content, strictErrors, err
}

// protobufCodec has an empty scheme, so it decodes into the given object whatever type the body declares.
var protobufCodec = protobuf.NewSerializer(runtime.NewScheme(), runtime.NewScheme())

// checkNameAndNamespace defaults o's namespace from the URL, and rejects a name or namespace that differs.
func (c *requestContext) checkNameAndNamespace(o kind.Object) error {
	switch namespace := o.Namespace(); {
	case !c.kind.Namespaced:
		o.SetMeta("namespace", nil)
	case namespace == "":
		o.SetMeta("namespace", c.namespace)
	case namespace != c.namespace:
		return apierrors.NewBadRequest("the namespace of the provided object does not match the namespace sent on the request")
	}
	if c.Method != http.MethodPost && o.Name() != c.name {
		return apierrors.NewBadRequest(fmt.Sprintf("the name of the object (%s) does not match the name on the URL (%s)", o.Name(), c.name))
	}
	return nil
}
