// Package cfunc calls a C function through its address, which Go cannot do.
package cfunc
