package pool

// HasSurplusTasks reports whether w has enough forks queued for thieves that a
// plain call is better than one more. It inlines to a few instructions. With it, a
// recursion needs no cutoff. The exception is a tree as deep as a list: it has no
// parallelism, and each of its nodes may cost a steal.
func (w *Worker) HasSurplusTasks() bool {
	// A recursion that never forked would never reach maintenance.
	budget := w.budget.Get() - 1
	w.budget.Set(budget)
	return w.deque.HasSurplus(int(w.surplus.forkCount)) && budget >= 0
}

// A surplusLimit is how many queued forks keep thieves busy. No constant suits every
// tree: if the second halves are the larger ones, few forks are queued at any depth,
// and if they are the smaller ones, thieves soon use them up.
type surplusLimit struct {
	forkCount int32
	lastBase  int32 // of the deque, at the last maintenance
}

const initialSurplusForks, maxSurplusForks = 4, 16

// updateSurplusLimit doubles the limit while thieves move the deque's base, or calls
// are so long that forks cost next to nothing. Otherwise it halves it.
func (w *Worker) updateSurplusLimit() {
	l := &w.surplus
	_, base := w.deque.PeekAvailability()
	if int32(base) != l.lastBase || w.maintenance.budgetSize < coarseBudgetSize {
		l.forkCount = min(2*l.forkCount, maxSurplusForks)
	} else {
		l.forkCount = max(l.forkCount/2, 1)
	}
	l.lastBase = int32(base)
}
