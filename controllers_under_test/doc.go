// Package controllers tests levelcheck against the corpus: it must find each bug, and pass each
// correct controller.
package controllers
