/*
 * A Group (group.go, group_run.go, proxy_task.go). In a final state, no task that
 * could start lacks a proxy, no caller of Go sleeps while there is capacity, and Wait
 * has returned if the group is empty. Tasks may run forever, and Close may begin at any time.
 *
 * A step is one critical section of the group's lock. Proxies are queued and waiters
 * woken after the unlock, as steps of their own.
 *
 * good -DLIMIT=1 -DMAX_QUEUED=9
 * good -DLIMIT=2 -DMAX_QUEUED=1
 * good -DLIMIT=9 -DMAX_QUEUED=2
 * bad  -DLIMIT=1 -DMAX_QUEUED=9 -DREJECTED_KEEPS_WAKE  a caller that Close rejects wakes no other
 * bad  -DLIMIT=2 -DMAX_QUEUED=1 -DNO_WAKE_AT_START     a caller is woken only when a task ends
 * bad  -DLIMIT=1 -DMAX_QUEUED=9 -DPROXY_NOT_UNCOUNTED  a worker that stood for a proxy stays in proxyCount
 * bad  -DLIMIT=9 -DMAX_QUEUED=2 -DNO_PROXIES_AT_EXIT   a worker that may not continue queues no proxy
 */

#define min(a, b) ((a) < (b) -> (a) : (b))

#define PARALLELISM 2
#define PRODUCERS   3

byte queuedCount, runningCount, proxyCount; /* Group */
bool isDraining;
byte queuedProxyCount;                      /* in the pool's queues */
byte sleeperCount, wokenCount;              /* Group.capacityWaiters */
bool hasIdleWaiter;                         /* Group.idleWaiters */
byte freeWorkerCount = PARALLELISM;

#define hasCapacity    (queuedCount + runningCount < LIMIT && queuedCount < MAX_QUEUED)
#define startableCount min(queuedCount, LIMIT - runningCount)
#define neededCount    min(startableCount, PARALLELISM)

/* Group.unlockAndQueueProxies, before the unlock. */
inline countMissingProxies() {
	missingCount = (neededCount > proxyCount -> neededCount - proxyCount : 0);
	proxyCount = proxyCount + missingCount
}

/* And after it. */
inline queueProxies() {
	d_step { queuedProxyCount = queuedProxyCount + missingCount; missingCount = 0 }
}

/* g.capacityWaiters.wake(1) */
inline wakeProducer(condition) {
	d_step {
		wokenCount = wokenCount + (condition && sleeperCount > 0);
		sleeperCount = sleeperCount - (condition && sleeperCount > 0)
	}
}

/* Group.add and waitForCapacity. */
active [PRODUCERS] proctype addTask() {
	byte missingCount;

	do
	:: isDraining ->
#ifndef REJECTED_KEEPS_WAKE
		wakeProducer(true);
#endif
		break
	:: d_step { !isDraining && hasCapacity -> queuedCount++; countMissingProxies() }
		queueProxies();
		break
	:: d_step { !hasCapacity -> sleeperCount++ }
end:		d_step { wokenCount > 0 -> wokenCount-- }
	od
}

/* groupRunner.runTasks, asProxy. */
active [PARALLELISM] proctype runTasks() {
	byte missingCount;
	bool mustWake, isIdle, isProxy;

end:	atomic { queuedProxyCount > 0 -> queuedProxyCount--; freeWorkerCount-- }
	atomic { /* takeFirstTask */
		proxyCount--;
takeTask:	if /* takeTaskAndUnlock */
		:: startableCount <= 0 -> goto notify
		:: else
		fi;
		queuedCount--;
		runningCount++;
#ifndef NO_WAKE_AT_START
		mustWake = hasCapacity;
#endif
		countMissingProxies()
	}
	queueProxies();
	atomic { wakeProducer(mustWake); mustWake = false }
	if
	:: true -> endLongTask: false
	:: true
	fi;
	atomic { /* takeNextTask */
		runningCount--;
		if
		:: goto takeTask
		:: isProxy = true; proxyCount++ /* it stands for a proxy during maintenance */
		:: true
		fi;
notify:		isIdle = queuedCount + runningCount == 0; /* unlockAndNotify */
		mustWake = queuedCount + runningCount < LIMIT;
#ifndef NO_PROXIES_AT_EXIT
		countMissingProxies()
#endif
	}
	queueProxies();
	atomic { wakeProducer(mustWake); mustWake = false }
	atomic {
		hasIdleWaiter = hasIdleWaiter && !isIdle;
		isIdle = false;
		if
		:: !isProxy -> freeWorkerCount++; goto end
		:: else
		fi
	}
	atomic { /* takeAfterMaintenance */
		isProxy = false;
#ifndef PROXY_NOT_UNCOUNTED
		proxyCount--;
#endif
		if
		:: goto takeTask
		:: goto notify
		fi
	}
}

/* Close, Group.Wait and the properties. */
active proctype checkProperties() {
	do
	:: d_step { !isDraining -> isDraining = true }
	:: d_step { !hasIdleWaiter && queuedCount + runningCount > 0 -> hasIdleWaiter = true }
	:: timeout -> break
	od;
	assert(startableCount <= 0 || freeWorkerCount == 0);      /* or a task waits while a worker is free */
	assert(sleeperCount == 0 || !hasCapacity);                /* or Go hangs */
	assert(!hasIdleWaiter || queuedCount + runningCount > 0); /* or Wait hangs */
	assert(proxyCount == queuedProxyCount)
}
