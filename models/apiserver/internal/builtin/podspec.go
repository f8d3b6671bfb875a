package builtin

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

var protocols = []corev1.Protocol{corev1.ProtocolSCTP, corev1.ProtocolTCP, corev1.ProtocolUDP}

func (v *validator) validatePodTemplate(path *field.Path, t *corev1.PodTemplateSpec) {
	v.addErrors(metavalidation.ValidateLabels(t.Labels, path.Child("labels"))...)
	v.addErrors(apivalidation.ValidateAnnotations(t.Annotations, path.Child("annotations"))...)
	v.validatePodSpec(path.Child("spec"), &t.Spec)
}

func (v *validator) validatePodSpec(path *field.Path, spec *corev1.PodSpec) {
	var volumes, names []string
	for i := range spec.Volumes {
		if v.validateVolume(path.Child("volumes").Index(i), &spec.Volumes[i], volumes) {
			volumes = append(volumes, spec.Volumes[i].Name)
		}
	}
	v.requireField(len(spec.Containers) > 0, path.Child("containers"))
	check := func(path *field.Path, list []corev1.Container) {
		for i := range list {
			v.validateContainer(path.Index(i), &list[i], volumes)
			validateUnique(v, path.Index(i).Child("name"), list[i].Name, &names)
		}
	}
	check(path.Child("containers"), spec.Containers)
	check(path.Child("initContainers"), spec.InitContainers)
	validateEnum(v, path.Child("restartPolicy"), spec.RestartPolicy, corev1.RestartPolicyAlways, corev1.RestartPolicyOnFailure, corev1.RestartPolicyNever)
	validateEnum(v, path.Child("dnsPolicy"), spec.DNSPolicy, corev1.DNSClusterFirstWithHostNet, corev1.DNSClusterFirst, corev1.DNSDefault, corev1.DNSNone)
	v.addErrors(metavalidation.ValidateLabels(spec.NodeSelector, path.Child("nodeSelector"))...)
	v.validateOptionalName(path.Child("serviceAccountName"), spec.ServiceAccountName, validation.IsDNS1123Subdomain)
	v.validateOptionalName(path.Child("nodeName"), spec.NodeName, validation.IsDNS1123Subdomain)
	v.validateOptionalName(path.Child("hostname"), spec.Hostname, validation.IsDNS1123Label)
	v.validateOptionalName(path.Child("subdomain"), spec.Subdomain, validation.IsDNS1123Label)
	if d := spec.ActiveDeadlineSeconds; d != nil {
		v.rejectIf(*d < 1, path.Child("activeDeadlineSeconds"), *d, "must be between 1 and 2147483647, inclusive")
	}
	for i, t := range spec.Tolerations {
		path := path.Child("tolerations").Index(i)
		v.validateOptionalName(path.Child("key"), t.Key, validation.IsQualifiedName)
		v.rejectIf(t.Key == "" && t.Operator != corev1.TolerationOpExists, path.Child("operator"), t.Operator, "operator must be Exists when `key` is empty")
		v.rejectIf(t.Value != "" && t.Operator == corev1.TolerationOpExists, path.Child("operator"), t.Value, "value must be empty when `operator` is 'Exists'")
		v.rejectIf(t.TolerationSeconds != nil && t.Effect != corev1.TaintEffectNoExecute, path.Child("effect"), t.Effect, "effect must be 'NoExecute' when `tolerationSeconds` is set")
	}
}

// validateVolume reports whether volume is valid. Only a valid volume can be mounted.
func (v *validator) validateVolume(path *field.Path, volume *corev1.Volume, previous []string) bool {
	before := len(v.errs)
	v.validateRequiredName(path.Child("name"), volume.Name, validation.IsDNS1123Label)
	validateUnique(v, path.Child("name"), volume.Name, new(slices.Clip(previous)))
	switch sources := listSetFields(&volume.VolumeSource); {
	case len(sources) > 1:
		v.addErrors(field.Forbidden(path.Child(sources[1]), "may not specify more than 1 volume type"))
	case volume.Secret != nil:
		v.requireField(volume.Secret.SecretName != "", path.Child("secret", "secretName"))
	case volume.ConfigMap != nil:
		v.requireField(volume.ConfigMap.Name != "", path.Child("configMap", "name"))
	case volume.PersistentVolumeClaim != nil:
		v.requireField(volume.PersistentVolumeClaim.ClaimName != "", path.Child("persistentVolumeClaim", "claimName"))
	case volume.HostPath != nil:
		v.requireField(volume.HostPath.Path != "", path.Child("hostPath", "path"))
	}
	return len(v.errs) == before
}

func (v *validator) validateContainer(path *field.Path, c *corev1.Container, volumes []string) {
	v.validateRequiredName(path.Child("name"), c.Name, validation.IsDNS1123Label)
	v.requireField(c.Image != "", path.Child("image"))
	validateEnum(v, path.Child("imagePullPolicy"), c.ImagePullPolicy, corev1.PullAlways, corev1.PullIfNotPresent, corev1.PullNever)
	var portNames, mountPaths []string
	for i, p := range c.Ports {
		path := path.Child("ports").Index(i)
		if p.Name != "" {
			v.validatePort(path.Child("name"), intstr.FromString(p.Name))
			validateUnique(v, path.Child("name"), p.Name, &portNames)
		}
		if v.requireField(p.ContainerPort != 0, path.Child("containerPort")) {
			v.validatePort(path.Child("containerPort"), intstr.FromInt32(p.ContainerPort))
		}
		validateEnum(v, path.Child("protocol"), p.Protocol, protocols...)
	}
	for i, env := range c.Env {
		path := path.Child("env").Index(i)
		v.validateRequiredName(path.Child("name"), env.Name, validation.IsRelaxedEnvVarName)
		if env.ValueFrom != nil {
			v.rejectIf(len(listSetFields(env.ValueFrom)) != 1 || env.Value != "", path.Child("valueFrom"), "", "must have exactly one source, and may not be specified when `value` is not empty")
		}
	}
	for i, m := range c.VolumeMounts {
		path := path.Child("volumeMounts").Index(i)
		if !slices.Contains(volumes, m.Name) {
			v.addErrors(field.NotFound(path.Child("name"), m.Name))
		}
		v.requireField(m.MountPath != "", path.Child("mountPath"))
		v.rejectIf(slices.Contains(mountPaths, m.MountPath), path.Child("mountPath"), m.MountPath, "must be unique")
		mountPaths = append(mountPaths, m.MountPath)
	}
	v.validateProbe(path, "livenessProbe", c.LivenessProbe)
	v.validateProbe(path, "readinessProbe", c.ReadinessProbe)
	v.validateProbe(path, "startupProbe", c.StartupProbe)
	for name, request := range c.Resources.Requests {
		path := path.Child("resources", "requests")
		limit, limited := c.Resources.Limits[name]
		v.rejectIf(request.Sign() < 0, path.Key(string(name)), request.String(), apivalidation.IsNegativeErrorMsg)
		v.rejectIf(limited && request.Cmp(limit) > 0, path, request.String(), "must be less than or equal to "+string(name)+" limit of "+limit.String())
		standard := name == corev1.ResourceCPU || name == corev1.ResourceMemory || name == corev1.ResourceEphemeralStorage || strings.HasPrefix(string(name), corev1.ResourceHugePagesPrefix)
		v.rejectIf(!standard && !strings.Contains(string(name), "/"), path.Key(string(name)), name, "must be a standard resource for containers")
	}
}

func (v *validator) validateProbe(container *field.Path, name string, p *corev1.Probe) {
	if p == nil {
		return
	}
	path := container.Child(name)
	switch handlers := listSetFields(&p.ProbeHandler); {
	case len(handlers) == 0:
		v.addErrors(field.Required(path, "must specify a handler type"))
	case len(handlers) > 1:
		v.addErrors(field.Forbidden(path.Child(handlers[1]), "may not specify more than 1 handler type"))
	case p.HTTPGet != nil:
		v.validatePort(path.Child("httpGet", "port"), p.HTTPGet.Port)
	case p.TCPSocket != nil:
		v.validatePort(path.Child("tcpSocket", "port"), p.TCPSocket.Port)
	}
	v.validateNonNegative(path, map[string]*int32{
		"initialDelaySeconds": &p.InitialDelaySeconds, "timeoutSeconds": &p.TimeoutSeconds, "periodSeconds": &p.PeriodSeconds, "failureThreshold": &p.FailureThreshold,
	})
	v.rejectIf(name != "readinessProbe" && p.SuccessThreshold != 1, path.Child("successThreshold"), p.SuccessThreshold, "must be 1")
}
