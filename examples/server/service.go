package main

import (
	"context"
	"errors"
	"expvar"
	"fmt"
	"log"
	"net"
	"net/http"
	"net/http/pprof"
	runtimepprof "runtime/pprof"
	"strconv"
	"time"

	"github.com/forkjoin/forkjoin/pool"
	"github.com/forkjoin/forkjoin/pool/metrics"
)

// ioTimeout is how long a client has to send its request, and to take the answer.
const ioTimeout = 10 * time.Second

type service struct {
	pool    *pool.Pool
	timeout time.Duration
	log     *log.Logger

	// places has a token for each picture in progress. Config.MaxQueued alone
	// would bound the queue, but not the pictures that slow clients hold.
	places chan struct{}

	accepted, refused expvar.Int
}

// newService may be called once in a process, since expvar's names are global.
func newService(o options, logger *log.Logger) (*service, error) {
	p, err := pool.New(pool.Config{Name: "pictures"})
	if err != nil {
		return nil, err
	}
	s := &service{pool: p, timeout: o.timeout, log: logger, places: make(chan struct{}, o.requests)}
	expvar.Publish("pool", metrics.Var(p))
	expvar.Publish("accepted", &s.accepted)
	expvar.Publish("refused", &s.refused)
	return s, nil
}

// serve serves until ctx is canceled or a listener fails, and then shuts down in order.
func (s *service) serve(ctx context.Context, public, admin net.Listener) (err error) {
	front := &http.Server{Handler: s.publicRoutes(), ReadTimeout: ioTimeout, WriteTimeout: s.timeout + ioTimeout}
	back := &http.Server{Handler: s.adminRoutes(), ReadHeaderTimeout: ioTimeout}
	defer back.Close() // last, so that the shutdown can be watched
	failed := make(chan error, 2)
	go func() { failed <- front.Serve(public) }()
	go func() { failed <- back.Serve(admin) }()
	select {
	case <-ctx.Done():
	case err = <-failed:
	}

	// Handlers first: they still need the pool. Their timeouts bound the wait.
	grace, cancel := context.WithTimeout(context.Background(), s.timeout+2*ioTimeout)
	defer cancel()
	return errors.Join(err, front.Shutdown(grace), s.pool.Shutdown(grace))
}

func (s *service) publicRoutes() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /mandelbrot.png", s.picture)
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	return mux
}

func (s *service) adminRoutes() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", metrics.Handler(s.pool))
	mux.Handle("GET /debug/vars", expvar.Handler())
	mux.HandleFunc("GET /debug/pprof/", pprof.Index)
	mux.HandleFunc("GET /debug/pprof/profile", pprof.Profile)
	mux.HandleFunc("GET /debug/pprof/trace", pprof.Trace)
	return mux
}

func (s *service) picture(w http.ResponseWriter, r *http.Request) {
	v, timeout, err := parseQuery(r.URL.RawQuery, s.timeout)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	select {
	case s.places <- struct{}{}:
		s.accepted.Add(1)
		defer func() { <-s.places }()
	default:
		s.refused.Add(1)
		w.Header().Set("Retry-After", "1")
		http.Error(w, "too many pictures are in progress", http.StatusServiceUnavailable)
		return
	}

	// The context also ends if the client hangs up.
	ctx, cancel := context.WithTimeout(r.Context(), timeout)
	defer cancel()
	var png []byte
	runtimepprof.Do(ctx, runtimepprof.Labels("route", r.Pattern), func(ctx context.Context) {
		err = s.pool.Run(ctx, func(w *pool.Worker) (err error) {
			png, err = v.render(w.Context())
			return err
		})
	})
	switch {
	case err == nil:
		w.Header().Set("Content-Type", "image/png")
		w.Header().Set("Content-Length", strconv.Itoa(len(png)))
		_, _ = w.Write(png) // fails only if the client has gone
	case ctx.Err() != nil:
		http.Error(w, fmt.Sprintf("no picture within %v", timeout), http.StatusGatewayTimeout)
	default:
		http.Error(w, "the picture failed", http.StatusInternalServerError)
		s.log.Printf("%v: %v", r.URL, err)
	}
}
