/*
 * Package sched and the worker loop: the permit word, the nodes' control words,
 * the resume queue and a worker's transitions. wake.pml and retake.pml include
 * it, after they define getSpareLimit() and isSpareDenied.
 *
 * PERMITS is Parallelism. The producer queues TASKS tasks, on any of NODES nodes or
 * on the LAST_NODE; with NODE_BOUND only that node may run them. A task may run forever,
 * and BLOCKS of them may block, in the ways that the flags allow: MANAGED is Block or
 * a wait on the pool, and HANDOFF is TryHandoffPermit. The last UNMANAGED of those
 * block without a transition instead. SERIAL shrinks a search: a task is queued only
 * once the previous one has blocked or ended.
 *
 * A parked worker and a new one behave alike, so a Parked process stands for both,
 * and belongs to the node that unparks it.
 */

#ifndef NODES
#define NODES 1
#endif
#ifndef BLOCKS
#define BLOCKS 0
#endif
#ifndef UNMANAGED
#define UNMANAGED 0
#endif
#define WORKERS (PERMITS + BLOCKS)
#define NONE    255

#define min(a, b) ((a) < (b) -> (a) : (b))
#define max(a, b) ((a) > (b) -> (a) : (b))

#define me _pid

mtype = { Parked, Searching, Running, Blocked, Retaken };

/* To keep the verifier small, a worker has one call of passOnPermit. Its continuation says what follows. */
mtype = { ToSleep, ToTask, ToUnblock, ToFinishWait };

/* permitState */
byte permitCount, blockedCount;
bool workPending, hasWaiters;

/* Node */
bool hint[NODES], nodeLock[NODES];
byte searchingCount[NODES], activeCount[NODES];
byte queuedCount[NODES];

/* Worker */
mtype state[WORKERS] = Parked;
byte node[WORKERS];
bool wake[WORKERS], hasHandoffTime[WORKERS];
bool isWaiting[WORKERS]; /* the status of its goroutine */

chan resumeQueue = [WORKERS] of { byte };
bool resumeLock;

bool isArmed;              /* monitor.isArmed */
byte sampledWorker = NONE; /* its sequence number has not changed since the monitor loaded it */

byte blockBudget = BLOCKS;
hidden byte each, expectedPermits, expectedBlocked;

#define hasPermit(w)       (state[w] == Searching || state[w] == Running)
#define getCoreCount(n)    ((PERMITS + NODES - 1 - (n)) / NODES)
#define getCapacity(n)     max(getCoreCount(n), 1)
#define countSpareCapacity (getSpareLimit() - blockedCount + PERMITS - permitCount)
#define isOverSpareLimit   (blockedCount > 0 && countSpareCapacity < 0)

/* countFreePermits, for a new task of a worker that is counted as blocked ownCount times. */
#define isPermitFree(ownCount) (!hasWaiters && permitCount < PERMITS && countSpareCapacity + (ownCount) > 0)

/* The local variables of the functions below. */
#define SCHEDULER_LOCALS byte home, offset, targetOffset; bool sawWaiters, sawPending, isFound, isAdditional; mtype continuation

#if UNMANAGED
#define armMonitor() isArmed = true
#else
#define armMonitor() skip
#endif

/* The control word's part of trySetStateLocked. */
inline setState(w, next) {
	searchingCount[node[w]] = searchingCount[node[w]] - (state[w] == Searching) + (next == Searching);
	activeCount[node[w]] = activeCount[node[w]] - hasPermit(w) + (next == Searching || next == Running);
	state[w] = next;
	sampledWorker = (sampledWorker == w -> NONE : sampledWorker)
}

/* The successful compare-and-swap of tryAcquirePermit. */
inline acquirePermit(ownCount) {
	assert(permitCount < PERMITS && blockedCount >= ownCount);
	permitCount++;
	blockedCount = blockedCount - ownCount
}

inline releasePermits(permitDelta, blockedDelta) {
	assert(permitCount + permitDelta >= 0 && blockedCount + blockedDelta >= 0);
	permitCount = permitCount + permitDelta;
	blockedCount = blockedCount + blockedDelta;
	sawWaiters = hasWaiters;
#ifndef RELEASE_IGNORES_PENDING
	sawPending = sawPending || workPending;
#endif
#ifndef RELEASE_KEEPS_PENDING
	workPending = false
#endif
}

/* chooseWorkerLocked and activateAndUnlock. */
inline activateWorker(n, isHandoff) {
	each = 0;
	do
	:: state[each] != Parked -> each++; assert(each < WORKERS)
	:: else -> break
	od;
	assert(!wake[each]);
	node[each] = n;
	setState(each, Searching);
	hasHandoffTime[each] = isHandoff;
	wake[each] = true
}

#ifdef NODE_BOUND
#define TARGETS           1
#define getTargetLimit(n) getCapacity(n)
#define isNodeFull(n)     (activeCount[n] >= getCapacity(n))
#else
#define TARGETS           NODES
#define getTargetLimit(n) getCoreCount(n)
#define isNodeFull(n)     false
#endif
#define getTarget(n) (((n) + targetOffset) % NODES)

/* Node.unparkWorkers, tryAddSearcher and tryUnparkWorker. targetOffset is NONE once the work is served. */
inline unparkWorkers(n) {
	do
	:: d_step { targetOffset < TARGETS && searchingCount[getTarget(n)] > 0 && !isAdditional -> targetOffset = NONE }
	:: d_step {
		targetOffset < TARGETS && (searchingCount[getTarget(n)] == 0 || isAdditional) ->
		isFound = activeCount[getTarget(n)] < getTargetLimit(getTarget(n))
	   }
		if /* trySetWorkPending */
		:: d_step { !isPermitFree(0) -> workPending = true; isFound = false; targetOffset++ }
		:: d_step { isPermitFree(0) && !isFound -> targetOffset++ }
		:: d_step { isPermitFree(0) && isFound -> isFound = false }
			d_step {
				!nodeLock[getTarget(n)] ->
				if
				:: searchingCount[getTarget(n)] > 0 && !isAdditional -> targetOffset = NONE
				:: else ->
					if
					:: isPermitFree(0) -> acquirePermit(0); activateWorker(getTarget(n), false); targetOffset = NONE
					:: else -> workPending = true; targetOffset++
					fi
				fi
			}
		fi
	:: atomic {
		targetOffset >= TARGETS ->
#if UNMANAGED && !defined(NO_ARM_FOR_WORK)
		isArmed = isArmed || targetOffset != NONE;
#endif
		targetOffset = 0;
		break
	   }
	od
}

/* Node.SignalWork */
inline signalWork(n) {
	if
	:: atomic { searchingCount[n] > 0 -> hint[n] = true }
	:: atomic { searchingCount[n] == 0 -> hint[n] = true }
		if
		:: workPending
		:: !workPending -> unparkWorkers(n)
		fi
	fi
}

/* Node.recheckHints, which sets isFound. */
inline recheckHints(n) {
	isFound = queuedCount[n] > 0;
	if
	:: d_step { isFound -> hint[n] = true }
	:: d_step { !isFound -> hint[n] = false }
#ifndef NO_RESCAN
		isFound = queuedCount[n] > 0;
		hint[n] = hint[n] || isFound
#endif
	fi
}

/* Node.notifyIfWorkPending and notifyNode. With fanOut it may add a searcher although there is one. */
#define source ((home + offset) % NODES)
inline notifyIfWorkPending(fanOut) {
	do
	:: d_step { offset < NODES && (!hint[source] || searchingCount[source] > 0) -> offset++ }
	:: offset < NODES && hint[source] && (searchingCount[source] == 0 || fanOut) ->
		if
		:: d_step { workPending -> offset++ }
		:: !workPending ->
			recheckHints(source);
			if
			:: d_step { !isFound -> offset++ }
			:: d_step { isFound -> isFound = false }
				do
				:: unparkWorkers(source);
					if
					:: d_step { fanOut && !isAdditional -> isAdditional = true }
					:: atomic { isAdditional = false; offset = offset + TARGETS; break }
					fi
				od
			fi
		fi
	:: atomic { offset >= NODES -> offset = 0; break }
	od
}

/* Scheduler.grantPermitsAndUnlock. It sets sawPending if the caller must notify. */
inline grantPermitsAndUnlock() {
	do
	:: d_step {
		len(resumeQueue) > 0 && permitCount < PERMITS ->
		resumeQueue ? each;
		acquirePermit(1);
		assert(!wake[each]);
		wake[each] = true
	   }
	:: atomic {
		len(resumeQueue) > 0 && permitCount >= PERMITS ->
#ifndef NO_WAITERS_FLAG
		hasWaiters = true;
#endif
		resumeLock = false
	   }
#ifndef NO_ARM_FOR_WAITERS
		armMonitor();
#endif
		break
	:: atomic {
		len(resumeQueue) == 0 ->
		sawPending = sawPending || hasWaiters && workPending;
		workPending = workPending && !hasWaiters;
#ifndef GRANT_KEEPS_WAITERS
		hasWaiters = false;
#endif
		resumeLock = false;
		break
	   }
	od
}

/* Node.passOnPermit. The notification that grantPermits may owe is merged with its own. */
#ifdef RELEASE_IGNORES_HINTS
#define mustNotify sawPending
#else
#define mustNotify (sawPending || hint[home] && continuation != ToFinishWait)
#endif
inline passOnPermit(fanOut) {
	if
	:: d_step { sawWaiters && !resumeLock -> sawWaiters = false; resumeLock = true }
		grantPermitsAndUnlock()
	:: !sawWaiters
	fi;
	if
	:: d_step { mustNotify -> sawPending = false }
		notifyIfWorkPending(fanOut)
	:: !mustNotify
	fi
}

/* Worker.release, and the first half of Park. */
inline release(next) {
	d_step {
		!nodeLock[home] ->
		nodeLock[home] = true;
#ifndef PARK_IGNORES_SEARCHING
		sawPending = state[me] == Searching || state[me] == Retaken && next == Parked;
#endif
		isFound = hasPermit(me);
		setState(me, next)
	}
	d_step {
		releasePermits(0 - isFound, (next == Blocked) - !isFound);
		isFound = false;
		nodeLock[home] = false
	}
}

#ifdef FAN_OUT
#define isFanOut (continuation == ToTask)
#else
#define isFanOut false
#endif
#define other ((home + 1) % NODES)

active [WORKERS] proctype runWorker() {
	SCHEDULER_LOCALS;

endParked:
	atomic { wake[me] -> wake[me] = false; home = node[me]; continuation = 0 }

search:	/* findTask. Only the last round of a search matters. */
	if
	:: atomic { queuedCount[home] > 0 && !isOverSpareLimit -> queuedCount[home]--; goto found }
	:: queuedCount[home] == 0 || !hint[home] || isOverSpareLimit
	fi;
#if NODES > 1 && !defined(NODE_BOUND)
	if /* findRemoteTask */
	:: !hint[other] || searchingCount[other] > 0 || isOverSpareLimit
	:: hint[other] && searchingCount[other] == 0 && !isOverSpareLimit ->
		if
		:: atomic { queuedCount[other] > 0 -> queuedCount[other]--; goto found }
		:: queuedCount[other] == 0
		fi;
		recheckHints(other); /* RefreshHints */
		if
#ifndef RECHECK_WITHOUT_NOTIFY
		:: d_step { isFound -> isFound = false } unparkWorkers(other)
#endif
		:: else -> isFound = false
		fi
	fi;
#endif
	if
	:: state[me] == Running -> /* TryTransitionToSearching */
		if
#ifdef SEARCH_BY_STORE
		:: atomic { state[me] = Searching; searchingCount[home]++; goto search }
#else
		:: atomic { state[me] == Running -> setState(me, Searching); goto search }
		:: state[me] != Running
#endif
		fi
	:: true
	fi;

park:	release(Parked);
	atomic { continuation = ToSleep; goto passOn }

found:	if
	:: atomic { /* TransitionToRunning */
		state[me] == Searching ->
		setState(me, Running);
#ifdef NO_NOTIFY_AT_RUNNING
		goto runTask
#else
		sawPending = true;
		continuation = ToTask;
		goto passOn
#endif
	   }
	:: state[me] != Searching
	fi;

runTask:
	if
	:: true
	:: true -> endLongTask: false
#ifdef MANAGED
	:: d_step { blockBudget > UNMANAGED -> blockBudget-- } /* TransitionToBlocked */
		release(Blocked);
		atomic { continuation = ToUnblock; goto passOn }
#endif
#ifdef HANDOFF
	:: d_step { /* TryHandoffPermit */
		blockBudget > 0 && workPending && !nodeLock[home] && state[me] == Running && countSpareCapacity > 0 ->
		blockBudget--;
#ifndef HANDOFF_NOT_COUNTED
		blockedCount++;
#endif
		setState(me, Blocked)
	   }
		d_step { !nodeLock[other] -> activateWorker(other, true) } /* unparkWithPermit */
		goto resume
#endif
#if UNMANAGED
	:: d_step { blockBudget > 0 && blockBudget <= UNMANAGED -> blockBudget--; isWaiting[me] = true }
		if
		:: isWaiting[me] = false
		:: true -> endWaiting: false
		fi
#endif
	fi;

finishTask: /* TryContinue */
	if
	:: hasPermit(me) ->
		if
		:: !hasWaiters || hasHandoffTime[me] -> goto search
		:: hasWaiters -> goto park
		fi
#if UNMANAGED
	:: state[me] == Retaken ->
		atomic { /* tryActivate */
#ifndef CONTINUE_WITHOUT_LOCK
			!nodeLock[home];
#endif
			assert(blockedCount > 0); /* or subtracting the worker's count borrows from the flags */
			if
#ifdef CONTINUE_WITHOUT_PERMIT
			:: true ->
#else
			:: !isPermitFree(1) -> goto park
			:: isPermitFree(1) -> acquirePermit(1);
#endif
				setState(me, Running);
				goto search
			fi
		}
#endif
	fi;

#if BLOCKS > 0
resume:	/* TransitionToResumed. Ready enqueues the worker without trying first. */
	if
	:: atomic { !hasWaiters && permitCount < PERMITS -> acquirePermit(1); goto finishWait }
	:: atomic { resumeQueue ! me; sawWaiters = true; continuation = ToFinishWait; goto passOn }
	fi;

finishWait:
#if defined(RESUME) && !defined(FINISH_IGNORES_STATE)
	if
	:: atomic { state[me] == Retaken -> continuation = 0; goto runTask }
	:: else
	fi;
#endif
	atomic { !nodeLock[home] -> setState(me, Running); continuation = 0; goto runTask }
#endif

passOn:	passOnPermit(isFanOut);
	if
	:: atomic { continuation == ToSleep -> continuation = 0; home = 0; goto endParked }
	:: atomic { continuation == ToTask -> continuation = 0; goto runTask }
#if BLOCKS > 0
	:: continuation == ToUnblock ->
		if
		:: goto resume
		:: true -> endBlocked: false
		fi
	:: continuation == ToFinishWait ->
endResumeQueue:	atomic { wake[me] -> wake[me] = false; goto finishWait }
#endif
	fi
}

#ifdef SERIAL
#define canProduce (taskCount == 0 || !hint[0] && permitCount == 0)
#else
#define canProduce true
#endif

/* destination.push */
active proctype produceTasks() {
	SCHEDULER_LOCALS;
	byte taskCount;

	do
	:: atomic {
		taskCount < TASKS && canProduce ->
		taskCount++;
		if
#ifndef LAST_NODE
		:: home = 0
#endif
		:: home = NODES - 1
		fi;
		queuedCount[home]++
	   }
	   signalWork(home)
	:: atomic { taskCount = 0; home = 0; break }
	od;
end:	false
}

/* What must hold when no goroutine can take a step. */
inline checkFinalState() {
	d_step {
		expectedPermits = 0;
		expectedBlocked = 0;
		for (each : 0 .. WORKERS - 1) {
			expectedPermits = expectedPermits + hasPermit(each);
			expectedBlocked = expectedBlocked + (state[each] == Blocked || state[each] == Retaken)
		}
		assert(permitCount == expectedPermits && blockedCount == expectedBlocked); /* or a permit was lost or doubled */
		assert(len(resumeQueue) == 0 || permitCount == PERMITS);                      /* or a task never resumes */
		assert(hasWaiters == (len(resumeQueue) > 0));
		for (each : 0 .. NODES - 1) {
			/* Or a wake-up was lost. */
			assert(queuedCount[each] == 0 || permitCount == PERMITS || isSpareDenied || isNodeFull(each))
		}
	}
}
