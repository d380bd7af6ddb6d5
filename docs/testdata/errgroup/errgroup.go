// Package errgroup has the signatures of golang.org/x/sync/errgroup v0.25.0 that
// the manual uses, so that go.mod need not require that module.
package errgroup

import "context"

type Group interface {
	Go(f func() error)
	SetLimit(n int)
	Wait() error
}

var WithContext func(ctx context.Context) (Group, context.Context)
