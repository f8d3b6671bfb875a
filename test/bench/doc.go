// Package bench holds the benchmarks that measure levelcheck through its public API.
package bench
