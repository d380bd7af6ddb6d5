package main

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"sync"
	"time"

	"github.com/forkjoin/forkjoin/bench/internal/units"
)

// A series is one spec's results, by round.
type series []result

// play runs the specs in turn, round after round, backwards every other time.
func (b *bench) play(ctx context.Context, specs ...spec) (map[spec]series, error) {
	results := make(map[spec]series)
	for round := range b.rounds {
		for i, s := range specs {
			if round%2 == 1 {
				s = specs[len(specs)-1-i]
			}
			r, err := s.run(ctx, b.length)
			if err != nil {
				return nil, err
			}
			results[s] = append(results[s], r)
		}
	}
	return results, nil
}

// delay returns the delay, in nanoseconds, that the share q of them lie below. q is under 1.
func (s series) delay(q float64) float64 {
	var all []float64
	for _, r := range s {
		all = append(all, r.Delays...)
	}
	if len(all) == 0 {
		return 0
	}
	slices.Sort(all)
	return all[int(q*float64(len(all)))]
}

// median returns the median over the rounds of f.
func (s series) median(f func(round int) float64) float64 {
	xs := make([]float64, len(s))
	for i := range s {
		xs[i] = f(i)
	}
	return units.Median(xs)
}

// throughput returns s's as a percentage of base's.
func (s series) throughput(base series) float64 {
	return s.median(func(i int) float64 { return 100 * s[i].Steps / base[i].Steps })
}

// cpu returns the percentage of a core that s used, beyond base's unless that is nil.
func (s series) cpu(base series) float64 {
	return s.median(func(i int) float64 {
		if base == nil {
			return 100 * s[i].CPU
		}
		return 100 * (s[i].CPU - base[i].CPU)
	})
}

// A subject is the parent's end of a process that is measured.
type subject struct {
	cmd     *exec.Cmd
	in      io.WriteCloser
	out     *json.Decoder
	address string
}

func (s spec) start(ctx context.Context) (*subject, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	encoded, err := json.Marshal(s)
	if err != nil {
		return nil, err
	}
	c := &subject{cmd: exec.CommandContext(ctx, self)}
	c.cmd.Env = append(os.Environ(), subjectVariable+"="+string(encoded))
	c.cmd.Stderr = os.Stderr
	if c.in, err = c.cmd.StdinPipe(); err != nil {
		return nil, err
	}
	out, err := c.cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := c.cmd.Start(); err != nil {
		return nil, err
	}
	c.out = json.NewDecoder(out)
	if err := c.out.Decode(&c.address); err != nil {
		return nil, errors.Join(err, c.end())
	}
	return c, nil
}

func (c *subject) end() error { return errors.Join(c.in.Close(), c.cmd.Wait()) }

// run makes one run, and adds up the results of its processes.
func (s spec) run(ctx context.Context, length time.Duration) (sum result, err error) {
	s.Length = length
	subjects := make([]*subject, max(s.Processes, 1))
	for i := range subjects {
		own := s
		if s.Apart && i == 0 {
			own.Load = ""
		}
		if subjects[i], err = own.start(ctx); err != nil {
			return sum, err
		}
		defer func() { err = errors.Join(err, subjects[i].end()) }()
	}
	for _, c := range subjects {
		if _, err := io.WriteString(c.in, "\n"); err != nil {
			return sum, err
		}
	}
	if s.Probe == requests {
		if sum.Delays, err = call(subjects[0].address, length); err != nil {
			return sum, err
		}
	}
	for _, c := range subjects {
		var r result
		if err := c.out.Decode(&r); err != nil {
			return sum, err
		}
		sum = result{sum.Steps + r.Steps, sum.CPU + r.CPU, append(sum.Delays, r.Delays...)}
	}
	return sum, nil
}

// call sends requests for the given time, and returns how long each took. It
// does not wait for one before sending the next, which would hide a slow server.
func call(address string, length time.Duration) (delays []float64, err error) {
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 64}, Timeout: time.Minute}
	defer client.CloseIdleConnections()
	var wg sync.WaitGroup
	var mu sync.Mutex
	for start := time.Now(); time.Since(start) < length; pause() {
		wg.Go(func() {
			sent := time.Now()
			resp, failure := client.Get("http://" + address)
			if failure == nil {
				_, failure = io.Copy(io.Discard, resp.Body)
				resp.Body.Close()
			}
			delay := time.Since(sent)
			mu.Lock()
			defer mu.Unlock()
			delays, err = append(delays, float64(delay)), errors.Join(err, failure)
		})
	}
	wg.Wait()
	return delays, err
}
