package goruntime

import "time"

// Now reads the monotonic clock. It is never zero. Unlike package time, it returns
// real time inside a testing/synctest bubble, so a spin that it bounds always ends.
func Now() time.Duration { return time.Duration(nanotime() | 1) }

// InBubble reports whether the caller is in a testing/synctest bubble.
func InBubble() bool { return CurrentBubble() != 0 }
