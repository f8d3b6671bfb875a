package builtin

import (
	"reflect"
	"slices"
	"strings"
	"sync"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	batchv1 "k8s.io/api/batch/v1"
	certificatesv1 "k8s.io/api/certificates/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	eventsv1 "k8s.io/api/events/v1"
	flowcontrolv1 "k8s.io/api/flowcontrol/v1"
	networkingv1 "k8s.io/api/networking/v1"
	nodev1 "k8s.io/api/node/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	resourcev1 "k8s.io/api/resource/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/levelcheck/levelcheck/internal/kubeversion"
	"github.com/levelcheck/levelcheck/models/api"
	"github.com/levelcheck/levelcheck/models/apiserver/internal/kind"
)

// Kinds returns the built-in kinds in discovery order.
var Kinds = sync.OnceValue(func() []*kind.Kind {
	var (
		core      = corev1.SchemeGroupVersion
		apps      = appsv1.SchemeGroupVersion
		batch     = batchv1.SchemeGroupVersion
		rbac      = rbacv1.SchemeGroupVersion
		network   = networkingv1.SchemeGroupVersion
		storage   = storagev1.SchemeGroupVersion
		admission = admissionregistrationv1.SchemeGroupVersion
		resource  = resourcev1.SchemeGroupVersion
		flow      = flowcontrolv1.SchemeGroupVersion

		authentication = authenticationv1.SchemeGroupVersion
		authorization  = authorizationv1.SchemeGroupVersion
	)
	resourceSliceFields := "spec.nodeName spec.driver"
	if kubeversion.AtLeast(37) {
		resourceSliceFields += " spec.pool.name"
	}
	coreEvent := defineKind(core, "events ev", coreEventHooks, allowAnyFinalizer, allowCreateOnUpdate, skipGarbageCollection, addFieldSelectors(coreEventFields))
	event := defineKind(eventsv1.SchemeGroupVersion, "events ev", eventHooks, allowCreateOnUpdate, skipGarbageCollection, addFieldSelectors(eventFields))
	shareStorage(coreEvent, event)
	return []*kind.Kind{
		defineKind(core, "configmaps cm", configMapHooks),
		defineKind(core, "endpoints ep", endpointsHooks, allowCreateOnUpdate),
		coreEvent,
		defineKind(core, "limitranges limits", hooks[corev1.LimitRange]{}, allowCreateOnUpdate),
		defineKind(core, "namespaces ns", namespaceHooks, returnDeletedObject, setClusterScoped, addFinalize, addFieldSelectors("status.phase")),
		defineKind(core, "nodes no", hooks[corev1.Node]{}, setClusterScoped, allowStatusOnCreate, markUnsupported("proxy"), addFieldSelectors("spec.unschedulable|false")),
		defineKind(core, "persistentvolumeclaims pvc", claimHooks, returnDeletedObject),
		defineKind(core, "persistentvolumes pv", hooks[corev1.PersistentVolume]{}, setClusterScoped, returnDeletedObject),
		defineKind(core, "pods po", podHooks, reuseStoredSpec, allowStatusOnCreate, addToCategoryAll, returnDeletedObject, addFieldSelectors(podFields), resetMetadataOnStatusWrite("deletionTimestamp", "ownerReferences"),
			addPostSubresources(map[string]*kind.Kind{"binding": Binding, "eviction": Eviction}),
			markUnsupported("attach", "ephemeralcontainers", "exec", "log", "portforward", "proxy", "resize")),
		defineKind(core, "podtemplates", hooks[corev1.PodTemplate]{generationPaths: [][]string{{"template"}}}, returnDeletedObject),
		defineKind(core, "replicationcontrollers rc", newDefaultHooks[corev1.ReplicationController](), addToCategoryAll, orphanByDefault, markUnsupported("scale"), addFieldSelectors("status.replicas|0")),
		defineKind(core, "resourcequotas quota", hooks[corev1.ResourceQuota]{}, returnDeletedObject),
		defineKind(core, "secrets", secretHooks, addFieldSelectors("type")),
		defineKind(core, "serviceaccounts sa", serviceAccountHooks, returnDeletedObject, addPostSubresources(map[string]*kind.Kind{"token": TokenRequest})),
		defineKind(core, "services svc", serviceHooks, addToCategoryAll, allowCreateOnUpdate, returnDeletedObject, markUnsupported("proxy"), addFieldSelectors("spec.clusterIP spec.type")),

		defineKind(apiRegistrationVersion, "apiservices", apiServiceHooks, setClusterScoped, requireResourceVersion, addToCategoryExtensions),

		defineKind(apps, "controllerrevisions", controllerRevisionHooks),
		defineKind(apps, "daemonsets ds", daemonSetHooks, reuseStoredSpec, addToCategoryAll),
		defineKind(apps, "deployments deploy", deploymentHooks, reuseStoredSpec, addToCategoryAll, addScale, resetMetadataOnStatusWrite("labels")),
		defineKind(apps, "replicasets rs", replicaSetHooks, reuseStoredSpec, addToCategoryAll, addScale),
		defineKind(apps, "statefulsets sts", statefulSetHooks, reuseStoredSpec, addToCategoryAll, addScale),
		event,

		defineKind(authentication, "selfsubjectreviews", hooks[authenticationv1.SelfSubjectReview]{}, setClusterScoped, markReview),
		defineKind(authentication, "tokenreviews", hooks[authenticationv1.TokenReview]{}, setClusterScoped, markReview),
		defineKind(authorization, "localsubjectaccessreviews", hooks[authorizationv1.LocalSubjectAccessReview]{}, markReview),
		defineKind(authorization, "selfsubjectaccessreviews", hooks[authorizationv1.SelfSubjectAccessReview]{}, setClusterScoped, markReview),
		defineKind(authorization, "selfsubjectrulesreviews", hooks[authorizationv1.SelfSubjectRulesReview]{}, setClusterScoped, markReview),
		defineKind(authorization, "subjectaccessreviews", hooks[authorizationv1.SubjectAccessReview]{}, setClusterScoped, markReview),

		defineKind(autoscalingv2.SchemeGroupVersion, "horizontalpodautoscalers hpa", autoscalerHooks, addToCategoryAll),
		defineKind(batch, "cronjobs cj", cronJobHooks, addToCategoryAll, allowAnyFinalizerInStatus),
		defineKind(batch, "jobs", jobHooks, reuseStoredSpec, addToCategoryAll, orphanByDefault, addFieldSelectors("status.successful=status.succeeded|0")),
		defineKind(certificatesv1.SchemeGroupVersion, "certificatesigningrequests csr", signingRequestHooks, setClusterScoped, addApproval, addFieldSelectors("spec.signerName")),

		defineKind(network, "ingressclasses", newDefaultHooks[networkingv1.IngressClass](), setClusterScoped),
		defineKind(network, "ingresses ing", ingressHooks),
		defineKind(network, "ipaddresses ip", hooks[networkingv1.IPAddress]{validateName: validateIPAddressName}, setClusterScoped),
		defineKind(network, "networkpolicies netpol", networkPolicyHooks),
		defineKind(network, "servicecidrs", hooks[networkingv1.ServiceCIDR]{}, setClusterScoped),
		defineKind(policyv1.SchemeGroupVersion, "poddisruptionbudgets pdb", disruptionBudgetHooks, requireResourceVersion),

		defineKind(rbac, "clusterrolebindings", clusterRoleBindingHooks, setClusterScoped, allowCreateOnUpdate),
		defineKind(rbac, "clusterroles", clusterRoleHooks, setClusterScoped, allowCreateOnUpdate),
		defineKind(rbac, "rolebindings", roleBindingHooks, allowCreateOnUpdate),
		defineKind(rbac, "roles", roleHooks, allowCreateOnUpdate),

		defineKind(storage, "csidrivers", hooks[storagev1.CSIDriver]{}, setClusterScoped, returnDeletedObject),
		defineKind(storage, "csinodes", hooks[storagev1.CSINode]{}, setClusterScoped, returnDeletedObject),
		defineKind(storage, "csistoragecapacities", hooks[storagev1.CSIStorageCapacity]{}),
		defineKind(storage, "storageclasses sc", storageClassHooks, setClusterScoped, returnDeletedObject),
		defineKind(storage, "volumeattachments", hooks[storagev1.VolumeAttachment]{}, setClusterScoped, returnDeletedObject),
		defineKind(storage, "volumeattributesclasses vac", hooks[storagev1.VolumeAttributesClass]{}, setClusterScoped, returnDeletedObject),

		defineKind(admission, "mutatingadmissionpolicies", newDefaultHooks[admissionregistrationv1.MutatingAdmissionPolicy](), setClusterScoped, requireResourceVersion, addToCategoryExtensions),
		defineKind(admission, "mutatingadmissionpolicybindings", newDefaultHooks[admissionregistrationv1.MutatingAdmissionPolicyBinding](), setClusterScoped, requireResourceVersion, addToCategoryExtensions),
		defineKind(admission, "mutatingwebhookconfigurations", mutatingConfigurationHooks, setClusterScoped, requireResourceVersion, addToCategoryExtensions),
		defineKind(admission, "validatingadmissionpolicies", newDefaultHooks[admissionregistrationv1.ValidatingAdmissionPolicy](), setClusterScoped, requireResourceVersion, addToCategoryExtensions),
		defineKind(admission, "validatingadmissionpolicybindings", newDefaultHooks[admissionregistrationv1.ValidatingAdmissionPolicyBinding](), setClusterScoped, requireResourceVersion, addToCategoryExtensions),
		defineKind(admission, "validatingwebhookconfigurations", validatingConfigurationHooks, setClusterScoped, requireResourceVersion, addToCategoryExtensions),
		defineKind(apiextensionsv1.SchemeGroupVersion, "customresourcedefinitions crd crds", crdHooks, setClusterScoped, requireResourceVersion, addToCategoryExtensions),

		defineKind(schedulingv1.SchemeGroupVersion, "priorityclasses pc", priorityClassHooks, setClusterScoped),
		defineKind(coordinationv1.SchemeGroupVersion, "leases", leaseHooks, allowCreateOnUpdate, requireResourceVersion),
		defineKind(nodev1.SchemeGroupVersion, "runtimeclasses", hooks[nodev1.RuntimeClass]{}, setClusterScoped, allowCreateOnUpdate, requireResourceVersion),
		defineKind(discoveryv1.SchemeGroupVersion, "endpointslices", endpointSliceHooks),

		defineKind(resource, "deviceclasses", newDefaultHooks[resourcev1.DeviceClass](), setClusterScoped, returnDeletedObject),
		defineKind(resource, "resourceclaims", hooks[resourcev1.ResourceClaim]{}, returnDeletedObject),
		defineKind(resource, "resourceclaimtemplates", hooks[resourcev1.ResourceClaimTemplate]{}, returnDeletedObject),
		defineKind(resource, "resourceslices", newDefaultHooks[resourcev1.ResourceSlice](), setClusterScoped, returnDeletedObject, addFieldSelectors(resourceSliceFields)),
		defineKind(flow, "flowschemas", newDefaultHooks[flowcontrolv1.FlowSchema](), setClusterScoped),
		defineKind(flow, "prioritylevelconfigurations", newDefaultHooks[flowcontrolv1.PriorityLevelConfiguration](), setClusterScoped),
	}
})

// The request body kinds of subresources.
var (
	Scale        = defineKind(autoscalingv1.SchemeGroupVersion, "", hooks[autoscalingv1.Scale]{}, removeSubresources)
	Binding      = defineKind(corev1.SchemeGroupVersion, "", hooks[corev1.Binding]{})
	Eviction     = defineKind(policyv1.SchemeGroupVersion, "", hooks[policyv1.Eviction]{})
	TokenRequest = defineKind(authenticationv1.SchemeGroupVersion, "", hooks[authenticationv1.TokenRequest]{})
)

// qualifiedFinalizerGroups lists the groups that reject a finalizer name without a domain.
var qualifiedFinalizerGroups = []string{"", "apps", "autoscaling", "batch", "discovery.k8s.io", "events.k8s.io", "networking.k8s.io", "rbac.authorization.k8s.io", "scheduling.k8s.io", "storage.k8s.io"}

var specPaths = [][]string{{"spec"}}

// newDefaultHooks returns hooks that only increment metadata.generation when spec changes.
func newDefaultHooks[T any]() hooks[T] { return hooks[T]{generationPaths: specPaths} }

// defineKind returns the Kind of T. names is the plural followed by the short names, separated by spaces.
func defineKind[T any](gv schema.GroupVersion, names string, h hooks[T], options ...func(*kind.Kind)) *kind.Kind {
	t := reflect.TypeFor[T]()
	plural, short, _ := strings.Cut(names, " ")
	k := &kind.Kind{
		Resource:    api.Resource{GroupVersionKind: gv.WithKind(t.Name()), Plural: plural, Namespaced: true},
		APIVersion:  gv.String(),
		Singular:    strings.ToLower(t.Name()),
		ListKind:    t.Name() + "List",
		ShortNames:  strings.Fields(short),
		ResetFields: map[string][][]string{"": nil},

		RequiresQualifiedFinalizers: slices.Contains(qualifiedFinalizerGroups, gv.Group),
	}
	if _, ok := t.FieldByName("Status"); ok {
		k.ResetFields = map[string][][]string{"": {{"status"}}, "status": {{"spec"}}}
	}
	k.Storage, k.Versions, k.Strategy = k, []*kind.Kind{k}, newStrategy(k, h)
	for _, option := range options {
		option(k)
	}
	return k
}
