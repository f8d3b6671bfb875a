// Package large tests unmodified third-party operators that take minutes to compile. It is a separate module, so that
// CI does not build them.
package large
