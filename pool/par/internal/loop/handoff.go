package loop

import (
	"cmp"

	"github.com/forkjoin/forkjoin/pool/internal/taskapi"
)

// This file shares out short loops. A fork that is stolen and joined moves some
// twenty cache lines between processors, which takes as long as such a loop. So
// during a burst of them each helper spins on a mailbox of its own, and the caller
// hands it a range directly.

const (
	// Helpers are requested halfway through every so many calls of a burst.
	helperRequestPeriod = 64
	// stealDelay is how late a helper may be before the caller steals from it,
	// and spinTimeout before the caller sleeps.
	stealDelay  nanos = 2_000
	spinTimeout nanos = 50_000
)

// A handoff is the caller's side of the mailboxes.
type handoff struct {
	poolID       uintptr // whose workers the mailboxes are for
	mailboxes    []*mailbox
	hasDismissed bool // helpers were sent away, and may still be awake

	// Of the current call.
	helperCount int            // that it could use
	offered     []*mailbox     // those whose helpers were spinning
	ranges      []*WorkerRange // the caller's, and those of offered
}

// selectMailboxes sets offered to those of up to helperCount helpers that are spinning.
func (h *handoff) selectMailboxes(w taskapi.Worker, l *Loop, helperCount int) {
	h.helperCount = helperCount
	if h.helperCount > 0 && (l.spec.InOrder || l.bubble != 0 || w.IsNodeBound()) {
		h.helperCount = 0
	}
	if h.helperCount > 0 && h.poolID == w.PoolID() {
		for _, m := range h.mailboxes[:min(h.helperCount, len(h.mailboxes))] {
			if m.state.Load() == mailboxWaiting {
				h.offered = append(h.offered, m)
			}
		}
	}
}

// startHandoff offers the selected ranges, which are filled. In a burst of calls it
// requests the helpers that were missing, as far as workers are idle.
func (l *Loop) startHandoff(w taskapi.Worker) {
	h := &l.handoff
	for _, m := range h.offered {
		m.offerRange()
	}
	isRequestDue := h.hasDismissed || l.watchdog.burstLength%helperRequestPeriod == helperRequestPeriod/2
	if len(h.offered) == h.helperCount || !isRequestDue {
		return
	}
	h.hasDismissed = false
	if h.poolID != w.PoolID() {
		h.poolID, h.mailboxes = w.PoolID(), nil
	}
	idleCount := w.FreePermitCount()
	for i := 0; i < h.helperCount && idleCount > 0; i++ {
		if i == len(h.mailboxes) {
			h.mailboxes = append(h.mailboxes, newMailbox(l))
		}
		if m := h.mailboxes[i]; m.state.Load() == mailboxVacant {
			w.SubmitRemote(nil, w.Node(), m.spinOnMailbox)
			idleCount--
		}
	}
}

// dismissHelpers sends the spinning helpers back to the pool, where a fork can reach them.
func (h *handoff) dismissHelpers() {
	for _, m := range h.mailboxes {
		if m.tryTransition(mailboxWaiting, mailboxVacant) {
			h.hasDismissed = true
		}
	}
}

// waitBriefly follows the caller's own range. It revokes the offers that were not
// taken, and gives the other helpers a moment to finish, since a steal would cost more.
func (h *handoff) waitBriefly() {
	isOnTime := true
	for _, m := range h.offered {
		isMissed := m.revokeOffer()
		isOnTime = isOnTime && !isMissed && m.spinUntilDone(stealDelay)
	}
}

// waitForHelpers waits until no mailbox's helper is in the loop, and returns the
// first of their panics.
func (h *handoff) waitForHelpers() (firstErr error) {
	for _, m := range h.offered {
		firstErr = cmp.Or(firstErr, m.waitForHelper())
	}
	h.offered = h.offered[:0]
	return firstErr
}
