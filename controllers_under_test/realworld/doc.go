// Package realworld tests unmodified third-party operators. It is a separate module, so that levelcheck's users do
// not inherit their dependencies.
package realworld
