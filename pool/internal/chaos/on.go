//go:build chaos

package chaos

import (
	"runtime"
	"sync/atomic"
	"time"

	"github.com/forkjoin/forkjoin/asm"
)

// See off.go for what the exported names mean.
const (
	Enabled = true
	Shrink  = 4
)

// The state is racy on purpose, and hidden from the race detector. Atomic
// operations would drain store buffers and order the goroutines, and so mask
// the very faults that a stress test looks for.
var (
	config      Config
	pointCount  uint64          // since Set
	visitCounts [1 << 12]uint32 // by call path
	streams     [1 << 6]struct {
		n uint64 // draws so far, by the goroutines that hash here
		_ asm.Pad
	}
)

//go:norace
func Set(c Config) {
	config, pointCount = c, 0
	for i := range visitCounts {
		visitCounts[i] = 0
	}
	for i := range streams {
		streams[i].n = 0
	}
}

//go:norace
func MonitorDisabled() bool { return config.MonitorDisabled }

//go:norace
func NoFence() bool { return config.NoFence }

//go:norace
func Point() {
	c := config
	if c.MonitorDisabled {
		// Only the monitor finds a push that is still in a store buffer.
		var fence atomic.Uint32
		fence.Add(1)
	}
	if pointCount < c.SleepAtPoint {
		if pointCount++; pointCount == c.SleepAtPoint {
			sleepAtPoint(c)
		}
	}
	if c.Jitter == 0 && c.Delays == 0 {
		return
	}
	i := mixBits(uint64(uintptr(asm.G()))) % uint64(len(streams))
	streams[i].n++
	random := mixBits(c.Seed + i<<56 + streams[i].n)
	if c.Jitter != 0 && random%c.Jitter == 0 {
		injectJitter(random >> 32)
	}
	if c.Delays != 0 {
		injectDelay(c, random>>16)
	}
}

func sleepAtPoint(c Config) {
	select {
	case c.SleepStarted <- struct{}{}:
	default:
	}
	time.Sleep(time.Millisecond)
}

func injectJitter(random uint64) {
	if random%8 == 0 {
		runtime.Gosched()
		return
	}
	for range 1 << (random >> 3 % 8) {
		asm.Pause()
	}
}

// injectDelay sleeps if the seed has picked the caller's path. The chance falls with
// each visit, so that rare steps get most of the delays, and hot ones stay quick.
//
//go:norace
func injectDelay(c Config, random uint64) {
	var pcs [3]uintptr
	runtime.Callers(3, pcs[:])
	path := mixBits(c.Seed ^ uint64(pcs[0]) ^ uint64(pcs[1])<<20 ^ uint64(pcs[2])<<40)
	if path%c.Delays != 0 {
		return
	}
	n := &visitCounts[path>>32%uint64(len(visitCounts))]
	if *n++; random%(uint64(*n)+3) >= 2 {
		return
	}
	// Timers are too coarse for the shorter delays.
	if d := 10 * time.Microsecond << (random >> 32 % 6); d > 200*time.Microsecond {
		time.Sleep(d)
	} else {
		for start := time.Now(); time.Since(start) < d; {
			runtime.Gosched()
		}
	}
}

// mixBits is SplitMix64's finalizer.
func mixBits(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}
