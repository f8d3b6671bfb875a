// Package schemata holds the functions that instrumented code calls. Nothing imports it: a copy of this file joins
// each instrumented package, so every name has a prefix and no import has to be added to the package's own files.
//
// No function remains on the stack during an unmutated call, because finding IDs and request sites depend on callers.
package schemata

import (
	"os"
	"reflect"
	"sync"
)

var (
	mutationActiveID  = os.Getenv("LEVELCHECK_TEST_MUTANT")
	mutationTracePath = os.Getenv("LEVELCHECK_TEST_MUTATION_TRACE")
	// mutationTracedLines holds the lines that this process has written to mutationTracePath.
	mutationTracedLines sync.Map
	// mutationBuilders maps each scratch builder to the builder that it replaces.
	mutationBuilders sync.Map
)

// mutationVisit records that site id was reached, and reports whether its mutant is active. isInfected is true if the
// mutation changes a value or omits a call in this visit.
func mutationVisit(id string, isInfected bool) bool {
	line := id + " reached\n"
	if isInfected {
		line = id + " infected\n"
	}
	if _, isTraced := mutationTracedLines.LoadOrStore(line, true); !isTraced {
		file, err := os.OpenFile(mutationTracePath, os.O_APPEND|os.O_WRONLY, 0)
		if err == nil {
			_, err = file.WriteString(line)
			_ = file.Close() // The write is not buffered.
		}
		if err != nil {
			// A panic would be reported as a finding in the operator.
			println("mutation trace:", err.Error())
			os.Exit(1)
		}
	}
	return id == mutationActiveID
}

// MutationNegate returns condition, or its negation.
func MutationNegate(id string, condition bool) bool { return mutationVisit(id, true) != condition }

// MutationZero returns value, or the zero value.
func MutationZero[T any](id string, value T) (zero T) {
	if mutationVisit(id, !reflect.ValueOf(&value).Elem().IsZero()) {
		return zero
	}
	return value
}

// MutationZeroSecond is MutationZero for the second result of a call, which must be the only argument.
func MutationZeroSecond[A, B any](first A, second B) func(id string) (A, B) {
	return func(id string) (A, B) { return first, MutationZero(id, second) }
}

// MutationSkipCall returns function, or one that only returns zero values.
func MutationSkipCall[F any](id string, function F) F {
	if !mutationVisit(id, true) {
		return function
	}
	signature := reflect.TypeOf(function)
	return reflect.MakeFunc(signature, func([]reflect.Value) []reflect.Value {
		results := make([]reflect.Value, signature.NumOut())
		for i := range results {
			results[i] = reflect.Zero(signature.Out(i))
		}
		return results
	}).Interface().(F)
}

// MutationDropArguments returns function, or one that calls it without arguments.
func MutationDropArguments[A, R any](id string, function func(...A) R) func(...A) R {
	if mutationVisit(id, true) {
		return func(...A) R { return function() }
	}
	return function
}

// MutationReplaceBuilder returns builder, or a scratch builder that receives the next call of a method chain.
func MutationReplaceBuilder[B any](id string, builder *B) *B {
	if !mutationVisit(id, true) {
		return builder
	}
	scratch := new(B)
	mutationBuilders.Store(scratch, builder)
	return scratch
}

// MutationRestoreBuilder reverses MutationReplaceBuilder.
func MutationRestoreBuilder[B any](builder *B) *B {
	if original, isScratch := mutationBuilders.LoadAndDelete(builder); isScratch {
		return original.(*B)
	}
	return builder
}
