// Package csrc sums, searches and sorts slices of numbers on the calling
// goroutine, with vector instructions. Package par runs it in parallel.
//
// Go does not vectorise loops, so the work is done in C, by the best [Kernel]
// that the processor supports. Short slices stay in Go, where they cost less
// than a cgo call. So does everything with CGO_ENABLED=0, under the purego
// build tag, and on systems other than Unix on amd64 or arm64. Results do not
// depend on the kernel. No function allocates.
package csrc
