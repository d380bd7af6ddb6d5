package asm

import "runtime"

// GoroutineID returns the number that stack traces show for the calling
// goroutine. It walks the whole stack: use [Goroutine] where any identity will do.
func GoroutineID() uint64 {
	const prefix = "goroutine "
	var buf [len(prefix) + 21]byte
	runtime.Stack(buf[:], false)
	var id uint64
	for _, c := range buf[len(prefix):] {
		if c == ' ' {
			break
		}
		id = id*10 + uint64(c-'0')
	}
	return id
}
