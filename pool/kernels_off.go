//go:build !(cgo && !purego && unix && (amd64 || arm64))

package pool

// cKernels reports whether package csrc has its C kernels. Asking it would pull in cgo.
const cKernels = false
