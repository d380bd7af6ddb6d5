// Package chaos lets stress tests widen the windows between the steps of the
// scheduler's protocols, and make its rare cases frequent. Without the chaos build
// tag it compiles to nothing.
package chaos

// NearWrap is where 32-bit counters start if Enabled.
const NearWrap = 1<<32 - 8

// Config sets the delays and faults that a chaos build injects.
type Config struct {
	Seed uint64

	// One Point in Jitter pauses briefly or yields. Zero means none.
	Jitter uint64
	// One call path in Delays sleeps at its Point, for long enough that others
	// can finish whole protocols meanwhile. Zero means none.
	Delays uint64
	// The Point with number SleepAtPoint, counting from 1, sends on SleepStarted
	// without blocking, and sleeps for a millisecond. A test can run a whole Close
	// during that one step.
	SleepAtPoint uint64
	SleepStarted chan<- struct{}

	MonitorDisabled bool // see [MonitorDisabled]
	NoFence         bool // see [NoFence]
}
