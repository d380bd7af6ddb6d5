// Package promcheck tests package metrics against Prometheus's own parser and
// linter. It is a module of its own so that the library does not depend on them.
package promcheck
