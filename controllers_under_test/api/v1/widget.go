package v1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Widget specifies a number of children of one color.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
type Widget struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec WidgetSpec `json:"spec"`
	// +optional
	Status WidgetStatus `json:"status,omitzero"`
}

// WidgetSpec is the desired state.
type WidgetSpec struct {
	// Replicas is the number of children.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=10
	Replicas int32 `json:"replicas"`
	// Color is the value that each child stores.
	// +kubebuilder:validation:Enum=red;green;blue
	Color string `json:"color"`
}

// WidgetStatus is the observed state. Each controller uses a few of the fields.
type WidgetStatus struct {
	// ObservedGeneration is the generation of the spec that the status describes.
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// Replicas is the number of children.
	Replicas int32 `json:"replicas,omitempty"`
	// Newest is the name of the latest child.
	Newest string `json:"newest,omitempty"`
	// Phase is the current step of a multi-step operation.
	Phase string `json:"phase,omitempty"`
	// Revisions counts the specs that have been rolled out.
	Revisions int64 `json:"revisions,omitempty"`
	// History lists the specs that have been rolled out, oldest first.
	History []string `json:"history,omitempty"`
	// ExternalID names a resource outside the cluster.
	ExternalID string `json:"externalID,omitempty"`
	// Heartbeat is the time of the latest reconcile.
	Heartbeat *metav1.Time `json:"heartbeat,omitempty"`
	// Conditions may come from several controllers.
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// WidgetList is a list of Widgets.
//
// +kubebuilder:object:root=true
type WidgetList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Widget `json:"items"`
}
