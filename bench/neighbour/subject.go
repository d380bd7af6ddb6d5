package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/forkjoin/forkjoin/pool"
)

// This file is the process that is measured. It prints its server's address,
// waits for a byte on its input, runs, prints a result, and exits when its input ends.

// subjectVariable holds a spec, as JSON, in a subject's environment.
const subjectVariable = "NEIGHBOUR_SUBJECT"

// A spec describes a run.
type spec struct {
	Load      string // a key of loads, or empty for none
	Pin       pool.Pinning
	Probe     probe
	Pools     int  // in each process; 0 means 1
	Processes int  // 0 means 1
	Apart     bool // the first process has no load
	Length    time.Duration
}

// A probe is what goes on beside the load.
type probe int

const (
	noProbe     probe = iota
	requests          // the parent calls the subject's server
	sleeps            // a goroutine sleeps again and again
	submissions       // a goroutine submits tasks and sees when they start
	ticks             // a goroutine wakes each millisecond
	trickle           // and submits a small task
)

// A result is what a run measured.
type result struct {
	Steps  float64
	CPU    float64   // in cores
	Delays []float64 // in nanoseconds
}

func beSubject(encoded string) int {
	var s spec
	err := json.Unmarshal([]byte(encoded), &s)
	if err == nil {
		err = s.serve(os.Stdin, json.NewEncoder(os.Stdout))
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "neighbour:", err)
		return 1
	}
	return 0
}

func (s spec) serve(in io.Reader, out *json.Encoder) error {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	defer listener.Close()
	go http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { //nolint:errcheck // the client reports failures
		fmt.Fprintln(w, "ok")
	}))

	pools := make([]*pool.Pool, max(s.Pools, 1))
	for i := range pools {
		if pools[i], err = pool.New(pool.Config{Pin: s.Pin}); err != nil {
			return err
		}
		defer pools[i].Close()
	}
	// Start the first pool's workers, so that an idle pool has some.
	if err := loads["forks"](pools[0], &meter{start: time.Now(), length: warmUp}); err != nil {
		return err
	}
	time.Sleep(warmUp)
	if err := out.Encode(listener.Addr().String()); err != nil {
		return err
	}
	if _, err := in.Read(make([]byte, 1)); err != nil {
		return err
	}
	r, err := s.measure(pools)
	if err != nil {
		return err
	}
	if err := out.Encode(r); err != nil {
		return err
	}
	_, err = io.Copy(io.Discard, in)
	return err
}

const warmUp = 10 * time.Millisecond

func (s spec) measure(pools []*pool.Pool) (r result, err error) {
	before, err := cpuTime()
	if err != nil {
		return r, err
	}
	start := time.Now()
	meters := make([]meter, len(pools))
	ended := make(chan error, len(pools))
	for i, p := range pools {
		meters[i].start, meters[i].length = start, s.Length
		if s.Load == "" {
			ended <- nil
		} else {
			go func() { ended <- loads[s.Load](p, &meters[i]) }()
		}
	}
	r.Delays, err = s.probe(pools[0], &meters[0])
	for range pools {
		err = errors.Join(err, <-ended)
	}
	for i := range meters {
		r.Steps += float64(meters[i].steps())
	}
	after, cpuErr := cpuTime()
	r.CPU = float64(after-before) / float64(time.Since(start))
	return r, errors.Join(err, cpuErr)
}

// probe runs the subject's side of the probe for as long as m runs.
func (s spec) probe(p *pool.Pool, m *meter) (delays []float64, err error) {
	tick := time.NewTicker(time.Millisecond)
	defer tick.Stop()
	if s.Probe < ticks {
		tick.Stop()
	}
	for err == nil && m.running() {
		switch s.Probe {
		case noProbe, requests:
			time.Sleep(s.Length)
		case sleeps:
			delays = append(delays, float64(pause()))
		case submissions:
			pause()
			sent := time.Now()
			err = onWorker(p, func(*pool.Worker) { delays = append(delays, float64(time.Since(sent))) })
		case ticks:
			<-tick.C
		case trickle:
			<-tick.C
			err = p.Go(func(*pool.Worker) {})
		}
	}
	return delays, err
}

// pause sleeps for 5 ms on average, out of step with anything periodic, and
// returns how late it woke.
func pause() time.Duration {
	start, d := time.Now(), rand.N(10*time.Millisecond)
	time.Sleep(d)
	return time.Since(start) - d
}
