package builtin

import (
	"math"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// nowInSeconds returns the current time truncated to seconds, as the server stores it.
func nowInSeconds() metav1.Time { return metav1.Now().Rfc3339Copy() }

func secondsToDuration[N int32 | int64](n N) time.Duration {
	// Clamp n to avoid overflow. 68 years is equivalent to no timeout.
	return time.Duration(min(int64(n), math.MaxInt32)) * time.Second
}

func toConditionStatus(isTrue bool) corev1.ConditionStatus {
	if isTrue {
		return corev1.ConditionTrue
	}
	return corev1.ConditionFalse
}

// findItem returns a pointer to the first item that matches, or nil.
func findItem[T any](list []T, match func(T) bool) *T {
	if i := slices.IndexFunc(list, match); i >= 0 {
		return &list[i]
	}
	return nil
}

// findOrAppend returns a pointer to the first item that matches, or to a newly appended zero item.
func findOrAppend[T any](list *[]T, match func(T) bool) *T {
	i := slices.IndexFunc(*list, match)
	if i < 0 {
		i, *list = len(*list), append(*list, *new(T))
	}
	return &(*list)[i]
}
