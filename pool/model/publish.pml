/*
 * Forked means stealable: in a final state, no frame waits beside a
 * parked worker. The owner may stop at any point between forks and joins, as in
 * a long loop, and so may a thief with its task.
 *
 * There is one node, and a permit for each worker; wake.pml has the other cases.
 * The monitor ticks only when it needs a fence: in a final state, or with TICKS at any
 * time. HELPER adds one steal by a thief that never counts as searching, and
 * may reject the frame that it finds. With ATOMIC_TOP, as on arm64, neither
 * the barrier nor the hidden hint is needed.
 *
 * good -DWORKERS=2
 * good -DWORKERS=1 -DTICKS
 * good -DWORKERS=1 -DHELPER -DEAGER
 * good -DWORKERS=2 -DATOMIC_TOP -DNO_FORCE_BARRIER -DNO_HIDDEN_HINT
 * bad  -DWORKERS=2 -DNO_HIDDEN_HINT              stealFrame does not raise Hidden
 * bad  -DWORKERS=1 -DTICKS -DNO_MONITOR_BARRIER  exposeHiddenFrames without membarrier
 * bad  -DWORKERS=2 -DNO_NOTIFY_AT_RUNNING        TransitionToRunning does not notify
 * bad  -DWORKERS=1 -DNO_RESCAN                   recheckHints lowers the hint and returns
 * bad  -DWORKERS=1 -DLOCKED_IS_EMPTY             PeekAvailability trusts a locked word
 * bad  -DWORKERS=1 -DHELPER -DPUSH_IGNORES_LOCK  Push leaves publishing to the lock's holder
 * bad  -DWORKERS=1 -DHELPER -DNO_FORCE_SIGNAL    stealFrame does not signal forced frames
 */

#define SLOTS 2
#define HINTS
#define OPERATIONS 4 /* the owner's forks and joins */

#include "deque.pml"

bool hint;             /* sched.Shared */
byte searchingCount;
byte parkedCount = WORKERS;
byte wakeCount;           /* sent to parked workers, and not yet received */
bool needsFence;             /* monitor.needsFence */

/* Node.unparkWorkers. */
inline unparkWorkers(n) {
	d_step {
		do
		:: searchingCount < n && parkedCount > 0 -> parkedCount--; searchingCount++; wakeCount++
		:: else -> break
		od;
		skip
	}
}

/* Node.SignalWork. Its first load may pass the caller's unlock; a CAS waits for ready. */
inline signalAfter(ready) {
	if
	:: hint && searchingCount > 0
	:: hint && searchingCount == 0 -> ready; unparkWorkers(1)
	:: !hint ->
		atomic { ready -> hint = true }
		unparkWorkers(1)
	fi
}

inline signalWork() { signalAfter(isFenced) }

/* Node.notifyIfWorkPending, notifyNode and recheckHints. */
inline notifyIfWorkPending(n) {
	if
	:: hint && searchingCount < n ->
		peekAvailability(found);
		if
		:: !found ->
			hint = false;
#ifndef NO_RESCAN
			peekAvailability(found)
#endif
		:: else
		fi;
		if
		:: atomic { found -> found = false; hint = true }
			unparkWorkers(n)
		:: atomic { !found -> needsFence = needsFence || hiddenHint }
		fi
	:: else
	fi
}

/* The end of Worker.stealFrame. */
inline signalIfForced() {
	if
#ifndef NO_FORCE_SIGNAL
	:: hasForcedFrames -> hasForcedFrames = false; signalAfter(true)
#endif
	:: else -> hasForcedFrames = false
	fi
}

active proctype runOwner() {
	byte i, operationCount;
	bool published;

	do
	:: atomic { operationCount < OPERATIONS -> operationCount++ }
	   if
	   :: fork()
	   :: atomic { ownTop > 0 -> i = ownTop - 1 } join(i)
	   fi;
	   signalIfPublished()
	:: atomic { operationCount = 0; break }
	od;
end:	false
}

/* Worker.runLoop. Only the last round of a search matters, and that one forces. */
active [WORKERS] proctype runWorker() {
	byte snapshot;
	bool found, hasStolen, hasForcedFrames;

end:	atomic { wakeCount > 0 -> wakeCount-- }
search:	if
	:: hint -> peekAvailability(found)
	:: else
	fi;
	if
	:: found -> found = false; stealFrame(true, true, hasStolen, hasForcedFrames); signalIfForced()
	:: else
	fi;
	if
	:: atomic { hasStolen -> hasStolen = false; searchingCount-- } /* TransitionToRunning */
#ifndef NO_NOTIFY_AT_RUNNING
		notifyIfWorkPending(2);
#endif
		if
		:: searchingCount++; goto search
		:: true -> endLongTask: false
		fi
	:: atomic { !hasStolen -> searchingCount--; parkedCount++ }    /* Park */
		notifyIfWorkPending(1);
		goto end
	fi
}

#ifdef HELPER
/* Worker.helpJoin, whose target may have become invalid, or whose node may be the wrong one. */
active proctype helpJoin() {
	byte snapshot;
	bool hasStolen, hasForcedFrames;

	if
	:: stealFrame(true, true, hasStolen, hasForcedFrames)
	:: stealFrame(true, false, hasStolen, hasForcedFrames)
	fi;
	hasStolen = false;
	signalIfForced();
end:	false
}
#endif

/* monitor.tickLocked and exposeHiddenFrames, and the property. */
active proctype runMonitor() {
	byte snapshot;
	bool found;

	do
#ifdef TICKS
	:: atomic { needsFence -> needsFence = false }
#else
	:: atomic { timeout && needsFence -> needsFence = false }
#endif
		hiddenHint = false;
#ifndef NO_MONITOR_BARRIER
		isFenced;
#endif
		peekAvailability(found);
		atomic { hint = hint || found; found = false }
		notifyIfWorkPending(1)
	:: timeout && !needsFence -> break
	od;
	assert(parkedCount == 0 || frame[0] != Forked && frame[1] != Forked) /* or a wake-up was lost */
}
