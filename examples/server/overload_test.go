//go:build unix

package main

import (
	"flag"
	"image/png"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

var overload = flag.Duration("overload", 2*time.Second, "how long TestOverload lasts")

// TestOverload has four times as many clients as places, and stops the server in their midst.
func TestOverload(t *testing.T) {
	const places = 8
	p := start(t, "-requests=8")
	var (
		clients              sync.WaitGroup
		stopping             atomic.Bool
		drawn, late, refused atomic.Int64
	)
	for i := range 4 * places {
		url := p.pictures + "?size=128"
		if i%4 == 0 {
			url = p.pictures + "?x=0&width=0.1&iterations=100000&timeout=20ms"
		}
		clients.Go(func() {
			for {
				switch status, body, err := get(url); {
				case err != nil && stopping.Load():
					return
				case err == nil && status == http.StatusOK && isPNG(body):
					drawn.Add(1)
				case err == nil && status == http.StatusGatewayTimeout:
					late.Add(1)
				case err == nil && status == http.StatusServiceUnavailable:
					refused.Add(1)
					time.Sleep(5 * time.Millisecond)
				default:
					t.Errorf("got %d, %.100q and error %v", status, body, err)
					return
				}
			}
		})
	}

	length := *overload
	if testing.Short() {
		length /= 4
	}
	p.waitUntil("each kind of answer", func(vars) bool { return drawn.Load() > 0 && late.Load() > 0 && refused.Load() > 0 })
	var live []uint64
	for range 12 {
		time.Sleep(length / 12)
		expected(t, p.admin+"/debug/pprof/heap?gc=1", http.StatusOK, "")
		m := p.vars().Memstats
		live = append(live, (m.HeapAlloc+m.StackInuse)>>10)
	}
	sys := p.vars().Memstats.Sys >> 10
	stopping.Store(true)
	p.terminate()
	accepted := p.wait()
	clients.Wait()

	t.Logf("%d drawn, %d late, %d refused; heap and stacks %v KiB, of %d from the system", drawn.Load(), late.Load(), refused.Load(), live, sys)
	if answered := drawn.Load() + late.Load(); int64(accepted) != answered {
		t.Errorf("%d requests accepted, but %d answered", accepted, answered)
	}
	// Each sample includes what the requests in progress hold, so allow for that.
	const slack = places << 10
	if first, last := slices.Max(live[:4]), slices.Min(live[8:]); last > first+slack {
		t.Errorf("memory grew from %d to %d KiB", first, last)
	}
}

func isPNG(data string) bool {
	_, err := png.Decode(strings.NewReader(data))
	return err == nil
}
