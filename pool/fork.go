package pool

// The functions here are shaped for the compiler, and each step that looks
// roundabout saves a store or a taken branch. Each spells out the few lines of
// a push, since a shared function would be too large to inline. Slow paths are
// tail calls, and values are read back from the frame, so that few are spilled.

// Join returns f(a) and f(b), running them in parallel if a worker is free.
// It runs f(a) itself, and offers f(b) to the pool. It allocates nothing, unless f(a)
// joins an older fork.
//
// If either call panics or calls runtime.Goexit, the other has finished before the
// caller's deferred calls run. If both panic, the value of f(a) propagates.
func Join[A, R any](w *Worker, f func(*Worker, A) R, a, b A) (ra, rb R) {
	if checkEveryFork {
		w.checkGoroutine()
	}
	t := w.deque.Top()
	if uint(t) >= uint(len(w.slots)) || f == nil {
		return prepareAndJoin(w, f, a, b)
	}
	fr, ok := w.slots[t].(*valueFrame[A, R])
	if !ok {
		return prepareAndJoin(w, f, a, b)
	}
	fr.scope, fr.f, fr.a = w.scope, f, b
	budget := w.budget.Get() - 1
	w.budget.Set(budget)
	if !w.deque.Push(t) || budget < 0 {
		return fr.finishPushAndJoin(a)
	}
	defer fr.guard.joinLeftovers()

	ra = f(w, a)

	// The first half may have joined an older fork, which moves the frame down.
	w, t = fr.owner, int(fr.index)
	if w.deque.Top()-1 == t {
		if w.deque.Pop(t) {
			return ra, fr.f(w, fr.takeArgument())
		}
	}
	return ra, fr.finishJoin()
}

//go:noinline
func prepareAndJoin[A, R any](w *Worker, f func(*Worker, A) R, a, b A) (R, R) {
	prepareFrame[valueFrame[A, R]](w, f == nil).prepareGuard()
	return Join(w, f, a, b)
}

//go:noinline
func (fr *valueFrame[A, R]) finishPushAndJoin(a A) (R, R) {
	defer fr.guard.joinLeftovers()
	fr.owner.finishPush()
	ra := fr.f(fr.owner, a)
	return ra, fr.finishJoin()
}

// finishJoin is the slow way to the result of a Join's second half.
func (fr *valueFrame[A, R]) finishJoin() R {
	w := fr.owner
	if !w.popOrJoinTop(&fr.header) {
		return fr.takeResult()
	}
	t := w.deque.Top()
	r := fr.f(w, fr.takeArgument())
	w.drain(t)
	return r
}

// Both is [Join] for a function without a result.
func Both[A any](w *Worker, f func(*Worker, A), a, b A) {
	if checkEveryFork {
		w.checkGoroutine()
	}
	t := w.deque.Top()
	if uint(t) >= uint(len(w.slots)) || f == nil {
		prepareAndRunBoth(w, f, a, b)
		return
	}
	fr, ok := w.slots[t].(*actionFrame[A])
	if !ok {
		prepareAndRunBoth(w, f, a, b)
		return
	}
	fr.scope, fr.f, fr.a = w.scope, f, b
	budget := w.budget.Get() - 1
	w.budget.Set(budget)
	if !w.deque.Push(t) || budget < 0 {
		fr.finishPushAndRunBoth(a)
		return
	}
	defer fr.guard.joinLeftovers()

	f(w, a)

	w, t = fr.owner, int(fr.index)
	if w.deque.Top()-1 == t {
		if w.deque.Pop(t) {
			fr.f(w, fr.takeArgument())
			return
		}
	}
	fr.finishBoth()
}

//go:noinline
func prepareAndRunBoth[A any](w *Worker, f func(*Worker, A), a, b A) {
	prepareFrame[actionFrame[A]](w, f == nil).prepareGuard()
	Both(w, f, a, b)
}

//go:noinline
func (fr *actionFrame[A]) finishPushAndRunBoth(a A) {
	defer fr.guard.joinLeftovers()
	fr.owner.finishPush()
	fr.f(fr.owner, a)
	fr.finishBoth()
}

func (fr *actionFrame[A]) finishBoth() {
	w := fr.owner
	if w.popOrJoinTop(&fr.header) {
		t := w.deque.Top()
		fr.invoke(w)
		w.drain(t)
	}
}

// A Task is a forked call whose result has yet to be collected. The zero Task
// must not be joined.
type Task[R any] struct {
	join       func(w *Worker, generation uint32) R
	generation uint32
}

// Fork offers f(a) to the pool, and allocates nothing. A task that is never
// joined is joined when the task that forked it ends. A worker can hold 1<<26
// unjoined forks; one more panics.
func Fork[A, R any](w *Worker, f func(*Worker, A) R, a A) Task[R] {
	if checkEveryFork {
		w.checkGoroutine()
	}
	if t := w.deque.Top(); uint(t) < uint(len(w.slots)) && f != nil {
		if _, ok := w.slots[t].(*taskFrame[A, R]); ok {
			fr := w.slots[t].(*taskFrame[A, R])
			fr.scope, fr.f, fr.a = w.scope, f, a
			budget := w.budget.Get() - 1
			w.budget.Set(budget)
			if !w.deque.Push(t) || budget < 0 {
				w.finishPush()
			}
			return Task[R]{fr.join, fr.generation}
		}
	}
	fr := prepareFrame[taskFrame[A, R]](w, f == nil)
	if fr.join == nil {
		fr.join, fr.isTask = fr.makeJoin(), true
	}
	return Fork(w, f, a)
}

// Join returns the task's result, running the task itself if nobody has taken
// it. If the task panics, so does Join, with the same value.
//
// Only the task that forked t may join it, and only once. Any order will do;
// newest first is the fastest.
func (t Task[R]) Join(w *Worker) R {
	if t.join == nil {
		panic("pool: Join of a Task that Fork did not return")
	}
	return t.join(w, t.generation)
}

// makeJoin returns the body of Task.Join, which knows the type that Task lacks.
// A closure is one call, where a generic method behind an interface is two.
// Were makeJoin inlined, the compiler would inline nothing into the closure.
//
//go:noinline
func (fr *taskFrame[A, R]) makeJoin() func(*Worker, uint32) R {
	return func(w *Worker, generation uint32) R {
		if checkEveryFork || fr.owner != w || fr.generation != generation || int(fr.index) < w.floor {
			w.checkJoin(&fr.header, generation)
		}
		// A loop of joins makes no fork, and must reach maintenance too.
		budget := w.budget.Get() - 1
		w.budget.Set(budget)
		if budget < 0 {
			w.runMaintenance()
		}
		t := int(fr.index)
		if w.tombstoneCount != 0 || w.deque.Top() != t+1 || !w.deque.Pop(t) {
			if !w.popOrJoin(&fr.header) {
				return fr.takeResult()
			}
			t = w.deque.Top()
		}
		fr.generation++
		f := fr.f
		fr.f = nil // one frame for each fork of a loop could retain as many closures
		r := f(w, fr.takeArgument())
		if w.deque.Top() > t {
			w.drain(t)
		}
		return r
	}
}

// Do runs fns, in parallel as far as workers are free, and returns when all
// have ended. If any panics, Do then panics with the first value that it met.
func (w *Worker) Do(fns ...func(*Worker)) {
	w.checkGoroutine()
	for _, fn := range fns {
		if fn == nil {
			panic(errNilTask)
		}
	}
	if len(fns) == 0 {
		return
	}
	mark, outerFloor := w.deque.Top(), w.floor
	w.floor = mark
	defer func() { w.floor = outerFloor }()
	defer w.unwind(mark, nil)
	for i := len(fns) - 1; i > 0; i-- {
		Fork(w, callFunction, fns[i])
	}
	fns[0](w)
	w.drain(mark)
}

func callFunction(w *Worker, fn func(*Worker)) struct{} {
	fn(w)
	return struct{}{}
}

func (w *Worker) checkJoin(h *header, generation uint32) {
	w.checkGoroutine()
	if h.owner != w {
		panic("pool: Task joined by a Worker that did not fork it")
	}
	if h.generation != generation {
		panic("pool: Task joined twice, or after the task that forked it had ended")
	}
	if int(h.index) < w.floor {
		panic("pool: Task joined by a task that did not fork it")
	}
}
