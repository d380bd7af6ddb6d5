/*
 * The monitor retakes the permit of a worker that blocks without a transition,
 * while that worker may wake and make transitions of its own. No permit is lost or
 * doubled, and in a final state no work waits for a blocked worker's permit or for
 * the soft limit on spares, which starts at SOFT_LIMIT. permits.pml explains the flags.
 *
 * Only the tick is modeled: the prober does its retaking sooner. A real tick repeats
 * for as long as work waits. Here it runs whenever it has something to change, and
 * IDLE_TICKS times otherwise, so that the model has final states. With RESUME it may also
 * wake a worker of the resume queue without a permit.
 *
 * good -DBLOCKS=1 -DIDLE_TICKS=1
 * good -DBLOCKS=2 -DMANAGED -DSERIAL -DRESUME
 * good -DBLOCKS=1 -DSOFT_LIMIT=0 -DIDLE_TICKS=1
 * bad  -DBLOCKS=1 -DNO_ARM_FOR_WORK                                   unparkWorkers fails and does not arm the monitor
 * bad  -DBLOCKS=2 -DMANAGED -DSERIAL -DNO_ARM_FOR_WAITERS             likewise enqueueResume and grantPermits
 * bad  -DBLOCKS=1 -DIDLE_TICKS=1 -DDISARM_AFTER_REVIEW                the tick clears isArmed last
 * bad  -DBLOCKS=1 -DRETAKE_BY_STORE                                   tryRetake ignores a transition
 * bad  -DBLOCKS=1 -DSEARCH_BY_STORE                                   TryTransitionToSearching overwrites Retaken
 * bad  -DBLOCKS=1 -DCONTINUE_WITHOUT_PERMIT                           a Retaken worker becomes Running with no permit
 * bad  -DBLOCKS=1 -DCONTINUE_WITHOUT_LOCK                             it acquires one before tryRetake has counted it
 * bad  -DBLOCKS=2 -DMANAGED -DSERIAL -DRESUME -DFINISH_IGNORES_STATE  FinishWait makes a Retaken worker Running
 * bad  -DBLOCKS=1 -DSOFT_LIMIT=0 -DNO_RAISE                           the soft limit never rises
 */

#ifndef PERMITS
#define PERMITS 1
#endif
#ifndef TASKS
#define TASKS 2
#endif
#ifndef SOFT_LIMIT
#define SOFT_LIMIT 9
#endif
#ifndef IDLE_TICKS
#define IDLE_TICKS 0
#endif
#define UNMANAGED       1
#define getSpareLimit() softLimit
#define isSpareDenied   false

byte softLimit = SOFT_LIMIT;

#include "permits.pml"

#define isWorkStarved    (permitCount > 0 && (workPending || hasWaiters || hint[0] && searchingCount[0] == 0 && activeCount[0] > 0))
#define isRetakable(w)   (state[w] == Running && isWaiting[w])
#define hasBlockedHolder (isRetakable(0) || isRetakable(1) || isRetakable(WORKERS - 1))
#ifdef NO_RAISE
#define mustRaise false
#else
#define mustRaise (workPending && blockedCount > softLimit)
#endif
#define hasTickEffect (isWorkStarved && hasBlockedHolder || mustRaise)
#ifdef RETAKE_BY_STORE
#define isUnchanged(w) true
#else
#define isUnchanged(w) (sampledWorker == w)
#endif

/* monitor.tickLocked, which here retakes one permit at a time. */
active proctype runMonitor() {
	SCHEDULER_LOCALS;
	byte w, idleTickCount;
	bool isReviewed;

end:	atomic {
		isArmed && (hasTickEffect || idleTickCount < IDLE_TICKS) ->
		idleTickCount = idleTickCount + !hasTickEffect;
		if /* sampleWorkersLocked */
		:: isWorkStarved && isRetakable(0) -> w = 0
		:: isWorkStarved && isRetakable(1) -> w = 1
		:: isWorkStarved && isRetakable(WORKERS - 1) -> w = WORKERS - 1
		:: else -> goto review
		fi;
		sampledWorker = w
	}
	if /* tryRetake */
	:: d_step { !nodeLock[0] && isUnchanged(w) -> nodeLock[0] = true; setState(w, Retaken); w = 0 }
		atomic { releasePermits(-1, 1); nodeLock[0] = false; goto passOn }
	:: d_step { !isUnchanged(w) -> w = 0 }
	fi;

review:
#ifdef RESUME
	if /* resumeWithoutPermits */
	:: atomic {
		hasWaiters && !resumeLock && len(resumeQueue) > 0 ->
		resumeQueue ? w;
		setState(w, Retaken);
		wake[w] = true;
		w = 0;
		sawWaiters = true;
		goto passOn
	   }
	:: true
	fi;
#endif
	atomic { /* adjustSoftLimit, once no task has finished for raiseInterval */
		softLimit = (mustRaise -> 2 * blockedCount : max(SOFT_LIMIT, min(softLimit, 2 * blockedCount)));
#ifndef DISARM_AFTER_REVIEW
		isArmed = false
#endif
	}
	d_step { sawWaiters = hasWaiters; sawPending = true; workPending = false; isReviewed = true } /* Review */

passOn:	passOnPermit(false);
	atomic {
		if
		:: !isReviewed -> goto review
		:: else -> isReviewed = false
		fi;
#ifdef DISARM_AFTER_REVIEW
		isArmed = false;
#endif
		goto end
	}
}

active proctype checkProperties() {
	timeout ->
	checkFinalState();
	assert(queuedCount[0] == 0 && len(resumeQueue) == 0 || !hasBlockedHolder) /* or work waits for a blocked worker */
}
