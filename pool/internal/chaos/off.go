//go:build !chaos

package chaos

const (
	// Enabled reports whether this is a chaos build.
	Enabled = false
	// Shrink is how many times capacities and time limits are halved.
	Shrink = 0
)

// Set changes the Config for the whole process.
func Set(Config) {}

// Point marks a step at which another goroutine may get ahead.
func Point() {}

// MonitorDisabled reports whether monitors must stay off, so that their ticks cannot
// mask a lost wake-up.
func MonitorDisabled() bool { return false }

// NoFence reports whether to act as if the kernel denied membarrier.
func NoFence() bool { return false }
