package builtin

import (
	"iter"
	"reflect"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

func defaultPod(pod *corev1.Pod) {
	spec := &pod.Spec
	defaultPodSpec(spec)
	defaultIfNil(&spec.EnableServiceLinks, corev1.DefaultEnableServiceLinks)
	if *spec.TerminationGracePeriodSeconds < 0 {
		*spec.TerminationGracePeriodSeconds = 1
	}
	for c := range iterateContainers(spec) {
		for name, limit := range c.Resources.Limits {
			if c.Resources.Requests == nil {
				c.Resources.Requests = corev1.ResourceList{}
			}
			if _, ok := c.Resources.Requests[name]; !ok {
				c.Resources.Requests[name] = limit.DeepCopy()
			}
		}
		for i := range c.Ports {
			if spec.HostNetwork {
				defaultIfZero(&c.Ports[i].HostPort, c.Ports[i].ContainerPort)
			}
		}
	}
	status := &pod.Status
	switch {
	case status.PodIP != "" && (len(status.PodIPs) == 0 || status.PodIPs[0].IP != status.PodIP):
		status.PodIPs = []corev1.PodIP{{IP: status.PodIP}}
	case len(status.PodIPs) > 0:
		status.PodIP = status.PodIPs[0].IP
	}
}

// iterateContainers yields the init containers, then the regular containers.
func iterateContainers(spec *corev1.PodSpec) iter.Seq[*corev1.Container] {
	return func(yield func(*corev1.Container) bool) {
		for _, list := range [][]corev1.Container{spec.InitContainers, spec.Containers} {
			for i := range list {
				if !yield(&list[i]) {
					return
				}
			}
		}
	}
}

func defaultPodSpec(spec *corev1.PodSpec) {
	defaultIfZero(&spec.DNSPolicy, corev1.DNSClusterFirst)
	defaultIfZero(&spec.RestartPolicy, corev1.RestartPolicyAlways)
	defaultIfZero(&spec.SchedulerName, corev1.DefaultSchedulerName)
	defaultIfNil(&spec.SecurityContext, corev1.PodSecurityContext{})
	defaultIfNil(&spec.TerminationGracePeriodSeconds, corev1.DefaultTerminationGracePeriodSeconds)
	defaultIfZero(&spec.ServiceAccountName, spec.DeprecatedServiceAccount)
	spec.DeprecatedServiceAccount = spec.ServiceAccountName
	roundUpQuantities(spec.Overhead)
	for c := range iterateContainers(spec) {
		defaultContainer(c)
	}
	for i := range spec.Volumes {
		defaultVolume(&spec.Volumes[i].VolumeSource)
	}
}

func defaultContainer(c *corev1.Container) {
	defaultIfZero(&c.ImagePullPolicy, getDefaultPullPolicy(c.Image))
	defaultIfZero(&c.TerminationMessagePath, corev1.TerminationMessagePathDefault)
	defaultIfZero(&c.TerminationMessagePolicy, corev1.TerminationMessageReadFile)
	roundUpQuantities(c.Resources.Limits, c.Resources.Requests)
	for i := range c.Ports {
		defaultIfZero(&c.Ports[i].Protocol, corev1.ProtocolTCP)
	}
	for _, env := range c.Env {
		if env.ValueFrom != nil {
			defaultFieldRef(env.ValueFrom.FieldRef)
			if file := env.ValueFrom.FileKeyRef; file != nil {
				defaultIfNil(&file.Optional, false)
			}
		}
	}
	for _, p := range []*corev1.Probe{c.LivenessProbe, c.ReadinessProbe, c.StartupProbe} {
		if p == nil {
			continue
		}
		defaultIfZero(&p.TimeoutSeconds, 1)
		defaultIfZero(&p.PeriodSeconds, 10)
		defaultIfZero(&p.SuccessThreshold, 1)
		defaultIfZero(&p.FailureThreshold, 3)
		defaultHTTPGet(p.HTTPGet)
		if p.GRPC != nil {
			defaultIfNil(&p.GRPC.Service, "")
		}
	}
	if c.Lifecycle != nil {
		for _, h := range []*corev1.LifecycleHandler{c.Lifecycle.PostStart, c.Lifecycle.PreStop} {
			if h != nil {
				defaultHTTPGet(h.HTTPGet)
			}
		}
	}
}

// getDefaultPullPolicy returns Always for the tag "latest", which is implied without a tag and a digest.
func getDefaultPullPolicy(image string) corev1.PullPolicy {
	name, _, digested := strings.Cut(image, "@")
	repository, tag, tagged := strings.Cut(name[strings.LastIndex(name, "/")+1:], ":")
	wellFormed := repository != "" && repository == strings.ToLower(repository) && !strings.Contains(image, " ")
	if wellFormed && (tag == "latest" || !tagged && !digested) {
		return corev1.PullAlways
	}
	return corev1.PullIfNotPresent
}

func defaultHTTPGet(get *corev1.HTTPGetAction) {
	if get != nil {
		defaultIfZero(&get.Path, "/")
		defaultIfZero(&get.Scheme, corev1.URISchemeHTTP)
	}
}

func defaultFieldRef(ref *corev1.ObjectFieldSelector) {
	if ref != nil {
		defaultIfZero(&ref.APIVersion, "v1")
	}
}

func roundUpQuantities(lists ...corev1.ResourceList) {
	for _, list := range lists {
		for name, quantity := range list {
			quantity.RoundUp(resource.Milli)
			list[name] = quantity
		}
	}
}

func defaultVolume(s *corev1.VolumeSource) {
	const mode = 0o644
	var files []corev1.DownwardAPIVolumeFile
	switch {
	case len(listSetFields(s)) == 0:
		s.EmptyDir = &corev1.EmptyDirVolumeSource{}
	case s.Secret != nil:
		defaultIfNil(&s.Secret.DefaultMode, mode)
	case s.ConfigMap != nil:
		defaultIfNil(&s.ConfigMap.DefaultMode, mode)
	case s.HostPath != nil:
		defaultIfNil(&s.HostPath.Type, corev1.HostPathUnset)
	case s.Ephemeral != nil && s.Ephemeral.VolumeClaimTemplate != nil:
		defaultClaimSpec(&s.Ephemeral.VolumeClaimTemplate.Spec)
	case s.ISCSI != nil:
		defaultIfZero(&s.ISCSI.ISCSIInterface, "default")
	case s.Image != nil:
		defaultIfZero(&s.Image.PullPolicy, getDefaultPullPolicy(s.Image.Reference))
	case s.RBD != nil:
		defaultIfZero(&s.RBD.RBDPool, "rbd")
		defaultIfZero(&s.RBD.RadosUser, "admin")
		defaultIfZero(&s.RBD.Keyring, "/etc/ceph/keyring")
	case s.AzureDisk != nil:
		defaultIfNil(&s.AzureDisk.CachingMode, corev1.AzureDataDiskCachingReadWrite)
		defaultIfNil(&s.AzureDisk.FSType, "ext4")
		defaultIfNil(&s.AzureDisk.ReadOnly, false)
		defaultIfNil(&s.AzureDisk.Kind, corev1.AzureSharedBlobDisk)
	case s.ScaleIO != nil:
		defaultIfZero(&s.ScaleIO.StorageMode, "ThinProvisioned")
		defaultIfZero(&s.ScaleIO.FSType, "xfs")
	case s.DownwardAPI != nil:
		defaultIfNil(&s.DownwardAPI.DefaultMode, mode)
		files = s.DownwardAPI.Items
	case s.Projected != nil:
		defaultIfNil(&s.Projected.DefaultMode, mode)
		for _, source := range s.Projected.Sources {
			if source.ServiceAccountToken != nil {
				defaultIfNil(&source.ServiceAccountToken.ExpirationSeconds, 3600)
			}
			if source.DownwardAPI != nil {
				files = append(files, source.DownwardAPI.Items...)
			}
		}
	}
	for _, file := range files {
		defaultFieldRef(file.FieldRef)
	}
}

// listSetFields returns the JSON names of the non-nil fields of union, a struct of pointers.
func listSetFields[T any](union *T) (names []string) {
	value := reflect.ValueOf(union).Elem()
	for i := range value.NumField() {
		if !value.Field(i).IsNil() {
			name, _, _ := strings.Cut(value.Type().Field(i).Tag.Get("json"), ",")
			names = append(names, name)
		}
	}
	return names
}
