package loop

import (
	"runtime/debug"

	"github.com/forkjoin/forkjoin/asm"
	"github.com/forkjoin/forkjoin/pool"
	"github.com/forkjoin/forkjoin/pool/internal/chaos"
	"github.com/forkjoin/forkjoin/pool/internal/spin"
	"github.com/forkjoin/forkjoin/pool/internal/taskapi"
)

// A mailbox is where a helper spins between short loops. Every change of its state
// is a CAS. The helper may touch the loop only while the mailbox is taken or
// awaited, and the caller does not end the loop then.
type mailbox struct {
	state       asm.Uint64
	WorkerRange // its first fields share the cache line, and arrive with the offer

	loop        *Loop
	participate func(taskapi.Worker) error // allocated once
	done        chan struct{}
	err         error // the helper's, written before it gives the range back
	isMissed    bool  // the caller's: nobody has taken this call's offer
}

// The states of a mailbox, and who sets them.
const (
	mailboxVacant  = iota // a helper that exits, or the caller to dismiss it
	mailboxWaiting        // a helper that arrives or finishes, or the caller to revoke an offer
	mailboxOffered        // the caller
	mailboxTaken          // the helper
	mailboxAwaited        // the caller, which sleeps on done
)

// A helper exits after minIdleTimeout without an offer, plus a small part of the time
// that it has served, up to maxIdleTimeout: a long burst should outlast a pause. From
// yieldDelay on, it also exits for any other work.
const (
	minIdleTimeout nanos = 30_000
	maxIdleTimeout nanos = 200_000
	yieldDelay     nanos = 2_000
)

func newMailbox(l *Loop) *mailbox {
	m := &mailbox{loop: l, done: make(chan struct{}, 1)}
	m.participate = func(w taskapi.Worker) error {
		p := m.initParticipant(l, w, mailboxRole, w.SetBlockObserver(&m.owner))
		defer p.clear()
		p.run(0)
		return nil
	}
	return m
}

// tryTransition changes the state if it is from. It writes nothing otherwise.
func (m *mailbox) tryTransition(from, to uint64) bool {
	chaos.Point()
	return m.state.Load() == from && m.state.CompareAndSwap(from, to)
}

// offerRange offers the range, which is filled, to the helper, if that has not just exited.
func (m *mailbox) offerRange() {
	if m.isMissed {
		m.isMissed = false
	}
	isOffered := m.tryTransition(mailboxWaiting, mailboxOffered)
	if !isOffered {
		m.markMissed()
	}
}

// revokeOffer takes back an offer that the helper has not taken, and reports whether
// the range is left for thieves.
func (m *mailbox) revokeOffer() bool {
	isRevoked := m.tryTransition(mailboxOffered, mailboxWaiting)
	if isRevoked {
		m.markMissed()
	}
	return m.isMissed
}

func (m *mailbox) markMissed() {
	m.isMissed = true
	m.hasOwner.Set(0)
	m.loop.addActiveCount(-1)
}

// spinUntilDone waits for up to timeout, and reports whether the helper has finished.
func (m *mailbox) spinUntilDone(timeout nanos) bool {
	for start := nanos(0); m.state.Load() == mailboxTaken; spin.Pause(1) {
		if now := readClock(); start == 0 {
			start = now
		} else if now-start > timeout {
			return false
		}
	}
	return true
}

// waitForHelper waits until the helper is out of the loop, and returns its panic, if any.
func (m *mailbox) waitForHelper() (err error) {
	isMissed := m.revokeOffer()
	if isMissed || m.spinUntilDone(spinTimeout) {
		return m.takeError()
	}
	isAwaited := m.tryTransition(mailboxTaken, mailboxAwaited)
	if isAwaited {
		<-m.done
	}
	return m.takeError()
}

func (m *mailbox) takeError() (err error) {
	if m.err != nil {
		err, m.err = m.err, nil
	}
	return err
}

// spinOnMailbox is the task of a helper. It is an independent task, so that no join
// waits for it, and it ends as soon as the burst does or the worker is needed.
func (m *mailbox) spinOnMailbox(w taskapi.Worker) {
	hasArrived := m.tryTransition(mailboxVacant, mailboxWaiting)
	if !hasArrived {
		return
	}
	arrivalTime := readClock()
	maintenanceTime := arrivalTime
	for isExiting := false; !isExiting; {
		idleSince := readClock()
		idleTimeout := min(minIdleTimeout+(idleSince-arrivalTime)/16, maxIdleTimeout)
		if idleSince-maintenanceTime > maintenancePeriod {
			w.RunMaintenance()
			maintenanceTime, isExiting = idleSince, w.IsPermitNeeded()
		}
		for spinCount := 1; !m.tryTransition(mailboxOffered, mailboxTaken); spinCount++ {
			if isExiting {
				m.tryTransition(mailboxWaiting, mailboxVacant)
			}
			// In any other state, this helper was dismissed, and another may have arrived.
			if state := m.state.Load(); state != mailboxWaiting && state != mailboxOffered {
				return
			}
			spin.Pause(1)
			if spinCount%16 == 0 {
				idleTime := readClock() - idleSince
				isExiting = isExiting || idleTime > idleTimeout || idleTime > yieldDelay && w.IsPermitNeeded()
			}
		}
		m.runOffer(w, isExiting)
	}
}

// runOffer runs the range that the helper has taken, and gives it back.
func (m *mailbox) runOffer(w taskapi.Worker, isExiting bool) {
	hasReturned := false
	defer func() {
		next := uint64(mailboxWaiting)
		if !hasReturned {
			m.err = &pool.PanicError{Value: pool.ErrGoexit, Stack: debug.Stack()}
		}
		if isExiting || !hasReturned {
			next = mailboxVacant
		}
		isUnawaited := m.tryTransition(mailboxTaken, next)
		if !isUnawaited {
			m.tryTransition(mailboxAwaited, next)
			m.done <- struct{}{}
		}
	}()
	if err := w.RunInScope(m.loop.scope, m.participate); err != nil {
		m.err = err
	}
	hasReturned = true
}
