// Package fidelity holds the tests that compare levelcheck's models with a real control plane.
package fidelity
