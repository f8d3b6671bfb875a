package builtin

import (
	"strings"

	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/levelcheck/levelcheck/internal/jsonvalue"
	"github.com/levelcheck/levelcheck/models/apiserver/internal/kind"
)

var ingressHooks = hooks[networkingv1.Ingress]{
	generationPaths: specPaths, validate: validateIngress,
	admit: func(w *kind.Write, ingress, old *networkingv1.Ingress) (bool, error) {
		if old != nil || ingress.Spec.IngressClassName != nil || jsonvalue.Lookup(w.New.Meta(), "annotations", "kubernetes.io/ingress.class") != nil {
			return false, nil
		}
		ingress.Spec.IngressClassName = findDefaultClass(w.Cluster.List(networkingv1.Resource("ingressclasses")), networkingv1.AnnotationIsDefaultIngressClass)
		return true, nil
	},
}

func validateIngress(v *validator, ingress, _ *networkingv1.Ingress) {
	s := &ingress.Spec
	v.rejectIf(s.DefaultBackend == nil && len(s.Rules) == 0, specPath, s.Rules, "either `defaultBackend` or `rules` must be specified")
	if s.DefaultBackend != nil {
		v.validateIngressBackend(specPath.Child("defaultBackend"), s.DefaultBackend)
	}
	for i, rule := range s.Rules {
		path := specPath.Child("rules").Index(i)
		v.validateOptionalName(path.Child("host"), strings.TrimPrefix(rule.Host, "*."), validation.IsDNS1123Subdomain)
		if rule.HTTP == nil {
			continue
		}
		v.requireField(len(rule.HTTP.Paths) > 0, path.Child("http", "paths"))
		for j, httpPath := range rule.HTTP.Paths {
			path := path.Child("http", "paths").Index(j)
			if !v.requireField(httpPath.PathType != nil, path.Child("pathType")) {
				continue
			}
			validateEnum(v, path.Child("pathType"), *httpPath.PathType, networkingv1.PathTypeExact, networkingv1.PathTypeImplementationSpecific, networkingv1.PathTypePrefix)
			v.rejectIf(!strings.HasPrefix(httpPath.Path, "/") && (httpPath.Path != "" || *httpPath.PathType != networkingv1.PathTypeImplementationSpecific), path.Child("path"), httpPath.Path, "must be an absolute path")
			v.validateIngressBackend(path.Child("backend"), &httpPath.Backend)
		}
	}
}

func (v *validator) validateIngressBackend(path *field.Path, b *networkingv1.IngressBackend) {
	if len(listSetFields(b)) != 1 {
		v.addErrors(field.Invalid(path, "", "exactly one of resource and service backend is required"))
		return
	}
	if b.Service == nil {
		return
	}
	v.validateRequiredName(path.Child("service", "name"), b.Service.Name, func(name string) []string { return validateServiceName(name, false) })
	switch port := b.Service.Port; {
	case port.Name != "" && port.Number != 0:
		v.addErrors(field.Invalid(path, "", "cannot set both port name & port number"))
	case port.Name != "":
		v.validatePort(path.Child("service", "port", "name"), intstr.FromString(port.Name))
	case v.requireField(port.Number != 0, path):
		v.validatePort(path.Child("service", "port", "number"), intstr.FromInt32(port.Number))
	}
}
