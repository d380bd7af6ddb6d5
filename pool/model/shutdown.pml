/*
 * The end of a pool (lifecycle.go). Every accepted task runs once or is canceled,
 * the pool ends only with nothing queued or running, and it does end. Quiesce
 * returns, and only once the tasks accepted before it have ended.
 *
 * wake.pml is assumed: until Terminate, queued work gets a worker. A queue's lock
 * makes its phase check and its push one step.
 *
 * Each flag adds something that races with Close: SUBMIT a call of Go whose task
 * submits another, EXTERNAL a call of Run, GROUP an external Group.Go, HOOK an idle
 * worker whose OnStop submits, STOP the deadline of Shutdown, QUIESCE a Quiesce.
 *
 * good -DSUBMIT -DHOOK -DSTOP -DWORKERS=2
 * good -DSUBMIT -DQUIESCE -DHOOK -DWORKERS=1
 * good -DEXTERNAL -DGROUP -DSTOP -DWORKERS=1
 * good -DHOOK -DGROUP -DWORKERS=1
 * bad  -DSUBMIT -DWORKERS=1 -DPHASE_BEFORE_LOCK        tryPush checks the phase outside the queue's lock
 * bad  -DSUBMIT -DWORKERS=1 -DNO_END_CHECK             isQuiescent trusts its pass over the queues
 * bad  -DSUBMIT -DWORKERS=1 -DNO_HANDLE_IDLE           the last release does not call checkQuiescence
 * bad  -DSUBMIT -DWORKERS=1 -DPARK_IGNORES_TERMINATED  a worker parks after Terminate
 * bad  -DEXTERNAL -DWORKERS=1 -DNO_PHASE_RECHECK       tryAttachExternalWorker checks the phase only before TryAttach
 * bad  -DGROUP -DWORKERS=1 -DNO_DELAY                  a proxy is queued without delayTermination
 * bad  -DGROUP -DWORKERS=1 -DCOUNT_READ_LAST           checkQuiescence reads terminateCount after isQuiescent
 * bad  -DHOOK -DGROUP -DWORKERS=1 -DNO_DELAY_BARRIER   delayTermination does not wait for a checkQuiescence
 */

#define Open       0
#define Draining   1
#define Stopping   2
#define Ending     3
#define Terminated 4

byte phase, watcherCount, terminateCount, goroutineCount = 1; /* lifecycle */
bool mu, hasQuiescentChan;
byte busyCount;                   /* permitCount and blockedCount together */
bool quiescent;                   /* the flag in the permit word */
bool isTerminated;                /* Scheduler.terminated */
byte submittedCount, localCount;  /* one submission queue, and all workers' own queues */

mtype = { Unstarted, Active, Parked, Stopped };
mtype state[WORKERS] = Unstarted;

/* For the properties. */
byte unfinishedCount; /* accepted, and neither ended nor canceled */
bool wasIdle;         /* unfinishedCount has been 0 since Quiesce was called */
bool hasSubmitted, hasRunHook, hadSpuriousUnpark;
hidden byte each;

/* tryAcquirePermit, or the release that counts a hook as blocked. */
inline countAsBusy() {
	busyCount++;
	quiescent = false
}

inline finishTask() {
	unfinishedCount--;
	wasIdle = wasIdle || unfinishedCount == 0
}

/* destination.tryPush, which rejects work from the given phase on. */
inline tryPush(queue, rejectingPhase) {
	d_step {
		unfinishedCount = unfinishedCount + (phase < rejectingPhase);
		queue = queue + (phase < rejectingPhase)
	}
}

inline releaseGoroutine() {
	d_step { goroutineCount--; phase = (goroutineCount == 0 -> Terminated : phase) }
}

/* Pool.checkQuiescence and isQuiescent. */
inline checkQuiescence() {
	atomic { !mu -> mu = true }
	isDelayed = terminateCount > 0;
	d_step { isQuiescent = busyCount == 0; quiescent = quiescent || isQuiescent } /* BeginQuiescenceCheck */
	isQuiescent = isQuiescent && submittedCount == 0;
	isQuiescent = isQuiescent && localCount == 0;
#ifndef NO_END_CHECK
	isQuiescent = isQuiescent && quiescent;
#endif
#ifdef COUNT_READ_LAST
	isDelayed = terminateCount > 0;
#endif
	d_step {
		assert(!(isQuiescent && hasQuiescentChan) || wasIdle); /* or Quiesce returns early */
		hasQuiescentChan = hasQuiescentChan && !isQuiescent;
		isQuiescent = isQuiescent && !isDelayed && phase >= Draining && phase < Ending;
		assert(!isQuiescent || unfinishedCount == 0);          /* or the pool ends before a task */
		phase = (isQuiescent -> Ending : phase);
		isDelayed = false;
		mu = false
	}
	if
	:: d_step { /* Scheduler.Terminate */
		isQuiescent ->
		isTerminated = true;
		for (each : 0 .. WORKERS - 1) {
			state[each] = (state[each] == Parked -> Stopped : state[each])
		}
		isQuiescent = false
	   }
	   releaseGoroutine()
	:: else
	fi
}

/* The end of handlePermitRelease. */
inline handleIdle() {
	if
#ifndef NO_HANDLE_IDLE
	:: watcherCount > 0 && busyCount == 0 -> checkQuiescence()
#endif
	:: else -> skip
	fi
}

inline delayTermination() {
	terminateCount++;
#ifndef NO_DELAY_BARRIER
	phase < Draining || !mu
#endif
}

inline allowTermination() {
	if
	:: d_step { terminateCount == 1 && phase >= Draining -> terminateCount-- } checkQuiescence()
	:: d_step { !(terminateCount == 1 && phase >= Draining) -> terminateCount-- }
	fi
}

/* A task, which may submit one more. */
inline runTask() {
	if
	:: atomic { !hasSubmitted -> hasSubmitted = true; tryPush(localCount, Stopping) }
	:: true
	fi;
	d_step { finishTask() }
}

#define ownState state[_pid]
#define hasWork  (submittedCount + localCount > 0)

active [WORKERS] proctype runWorker() {
	bool isQuiescent, isDelayed;

end:	do
	:: d_step { /* tryUnparkWorker, once also for work that another worker has taken */
		(ownState == Unstarted || ownState == Parked) && !isTerminated && (hasWork || !hadSpuriousUnpark && hasSubmitted) ->
		hadSpuriousUnpark = hadSpuriousUnpark || !hasWork;
		goroutineCount = goroutineCount + (ownState == Unstarted);
		ownState = Active;
		countAsBusy()
	}
	:: d_step { ownState == Active && submittedCount > 0 -> submittedCount-- } runTask()
	:: d_step { ownState == Active && localCount > 0 -> localCount-- } runTask()
	:: d_step { /* Park, which may leave work: the worker's permit may be owed */
		ownState == Active ->
#ifdef PARK_IGNORES_TERMINATED
		ownState = Parked;
#else
		ownState = (isTerminated -> Stopped : Parked);
#endif
		busyCount--;
		quiescent = false
	   }
	   handleIdle()
	:: d_step { ownState == Stopped -> ownState = Unstarted } releaseGoroutine() /* exitGoroutine */
#ifdef HOOK
	/* An idle worker times out, and calls runStopHook. Its tasks stay in its queue. */
	:: d_step { _pid == 0 && !hasRunHook && phase == Open && ownState == Unstarted -> hasRunHook = true; goroutineCount++ }
		delayTermination();
		d_step { countAsBusy() }
		allowTermination();
		tryPush(localCount, Stopping);
		d_step { busyCount--; quiescent = false } /* TransitionToStopped */
		handleIdle();
		releaseGoroutine()
#endif
	od
}

#ifdef SUBMIT
/* Pool.Go */
active proctype submitTask() {
#ifdef PHASE_BEFORE_LOCK
end:	phase < Draining -> d_step { unfinishedCount++; submittedCount++ }
#else
	tryPush(submittedCount, Draining)
#endif
}
#endif

#ifdef EXTERNAL
/* Pool.tryAttachExternalWorker and Worker.detachExternalWorker. */
active proctype runExternalWorker() {
	bool isQuiescent, isDelayed;

end:	phase < Draining;
	d_step { countAsBusy() }
	if
#ifdef NO_PHASE_RECHECK
	:: atomic { unfinishedCount++; assert(phase < Ending) } runTask()
#else
	:: atomic { phase < Draining -> unfinishedCount++ } runTask()
	:: phase >= Draining
#endif
	fi;
	d_step { busyCount--; quiescent = false }
	handleIdle()
}
#endif

#ifdef GROUP
/* Group.add: the task is accepted under the group's lock, and its proxy queued afterwards. */
active proctype addGroupTask() {
	bool isQuiescent, isDelayed;

#ifndef NO_DELAY
	delayTermination();
#endif
	if
	:: atomic { phase < Draining -> unfinishedCount++ }
		d_step {
			if
			:: phase < Stopping -> submittedCount++
			:: else -> finishTask() /* Group.abort */
			fi
		}
	:: phase >= Draining
	fi;
#ifndef NO_DELAY
	allowTermination()
#endif
}
#endif

#ifdef QUIESCE
/* Pool.Quiesce */
active proctype waitForQuiescence() {
	bool isQuiescent, isDelayed;

	atomic { watcherCount++; wasIdle = unfinishedCount == 0 }
	atomic { !mu -> hasQuiescentChan = true }
	checkQuiescence();
	!hasQuiescentChan -> watcherCount--
}
#endif

inline cancelTasks(queue) {
	do
	:: d_step { queue > 0 -> queue--; finishTask() }
	:: queue == 0 -> break
	od
}

/* Pool.drainOrStop and stop. */
active proctype closePool() {
	bool isQuiescent, isDelayed;

#ifdef QUIESCE
	if
	:: timeout -> assert(!hasQuiescentChan) /* or Quiesce hangs until Close is called */
	:: true
	fi;
#endif
	atomic { !mu -> phase = Draining }
	watcherCount++;
	checkQuiescence();
#ifdef STOP
	if
	:: atomic { !mu && phase < Stopping -> phase = Stopping }
		cancelTasks(submittedCount);
		cancelTasks(localCount);
		checkQuiescence()
	:: true
	fi;
#endif
	timeout;
	assert(phase == Terminated);                                          /* or Close hangs */
	assert(unfinishedCount == 0 && busyCount == 0 && terminateCount == 0) /* or a task was lost */
}
