// Package metrics publishes pools' [pool.Stats] to monitoring systems.
//
// It is separate from package pool because it imports net/http and expvar. The
// latter adds /debug/vars to [http.DefaultServeMux].
//
// For plain JSON, pass a Stats to encoding/json.
package metrics

import (
	"expvar"
	"net/http"
	"slices"

	"github.com/forkjoin/forkjoin/pool"
)

// Var returns a variable for [expvar.Publish] whose value is p's current Stats.
func Var(p *pool.Pool) expvar.Var {
	checkPools(p)
	return expvar.Func(func() any { return p.Stats() })
}

// Handler returns a handler that serves the pools' current Stats as
// [WritePrometheus] writes them.
func Handler(pools ...*pool.Pool) http.Handler {
	pools = slices.Clone(pools)
	checkPools(pools...)
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		stats := make([]pool.Stats, len(pools))
		for i, p := range pools {
			stats[i] = p.Stats()
		}
		w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		_ = WritePrometheus(w, stats...) // fails only if the client has disconnected
	})
}

func checkPools(pools ...*pool.Pool) {
	if slices.Contains(pools, nil) {
		panic("metrics: nil Pool, expected one from pool.New or pool.Common")
	}
}
