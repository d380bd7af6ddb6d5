// Package sched decides which of a pool's workers may run. It knows nothing of
// tasks: a [Host] and each worker's [Owner] tell it whether work is queued.
//
// A permit is the one token, like a P in the Go runtime. A worker keeps its permit
// across tasks and steals, and releases it only to park or block, so the pool-wide
// permit word is not written while workers find work.
//
// transition.go has the state machine, and docs/architecture.md its diagram.
//
// The package keeps one invariant. While a node holds work, the node's hint is
// raised or being rechecked, and one of these is bound to act on it:
//
//   - a searching worker, which calls notifyIfWorkPending when it stops searching;
//   - the next worker to release a permit, which finds the workPending flag;
//   - the monitor, which retakes the permits of blocked workers.
//
// Locks are taken in this order: the monitor's, then a node's or the resume
// queue's, then any that the Host takes.
package sched
