// Package ants has the signatures of github.com/panjf2000/ants/v2 v2.12.1 that
// the manual uses, so that go.mod need not require that module.
package ants

type Pool interface {
	Release()
	Submit(task func()) error
}

var NewPool func(size int) (Pool, error)
