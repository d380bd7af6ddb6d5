/*
 * A node's active and inactive lists (worker_list.go). A scan without the lock
 * sees a worker that has signaled work throughout the scan, while that worker gains
 * and loses its permit, thieves unlist it, and another worker moves it in the lists.
 *
 * Worker 0 has the work. Its transitions are a process of their own, since the
 * monitor may retake its permit during a push. It never gains one during a push.
 *
 * good
 * bad  -DNO_LIST_AT_RELEASE  trySetStateLocked does not list a worker that has work
 * bad  -DNO_LIST_AT_SIGNAL   Worker.SignalWork does not list a worker without a permit
 * bad  -DINACTIVE_FIRST      VisibleWorkers scans the inactive list first
 * bad  -DSCAN_UPWARD         it scans from index 0
 * bad  -DNO_RESCAN           tryUnlist trusts the scan that it made without the lock
 */

#define NONE     255
#define ACTIVE   0
#define INACTIVE 1

typedef WorkerList { byte slots[2] = NONE; byte length }
WorkerList lists[2];

bool nodeLock;
bool hasPermit, hasWork; /* of worker 0 */
bool isPushing, isResuming;
bool isListed;           /* its inactiveIndex is not -1 */
bool isSignaled;         /* SignalWork has followed the push of its work */
bool mustBeSeen;         /* isSignaled has held since the scan began */

#define contains(l, w) (lists[l].slots[0] == w || lists[l].slots[1] == w)

inline lockNode() {
	d_step { !nodeLock -> nodeLock = true }
}

/* workerList.add */
inline addWorker(l, w) {
	lists[l].slots[lists[l].length] = w;
	lists[l].length++
}

/* workerList.remove */
inline removeWorker(l, w) {
	lists[l].slots[(lists[l].slots[0] == w -> 0 : 1)] = lists[l].slots[lists[l].length - 1];
	lists[l].slots[lists[l].length - 1] = NONE;
	lists[l].length--
}

inline listAsInactiveLocked() {
	if
	:: !isListed -> addWorker(INACTIVE, 0); isListed = true
	:: else
	fi
}

/* trySetStateLocked */
active proctype changeState() {
	do
	:: d_step { !nodeLock && !isPushing -> nodeLock = true; isResuming = true; hasPermit = true }
		addWorker(ACTIVE, 0);
		d_step { nodeLock = false; isResuming = false }
		lockNode();
		hasPermit = false;
		if
#ifndef NO_LIST_AT_RELEASE
		:: hasWork -> listAsInactiveLocked()
#endif
		:: else
		fi;
		removeWorker(ACTIVE, 0);
		nodeLock = false
	od
}

/* A push and Worker.SignalWork, or a steal of the last task. */
active proctype changeQueue() {
	do
	:: d_step { !isResuming -> isPushing = true; hasWork = true }
		if
#ifndef NO_LIST_AT_SIGNAL
		:: !hasPermit ->
			if
			:: !isListed -> lockNode(); listAsInactiveLocked(); nodeLock = false
			:: else
			fi
#endif
		:: else
		fi;
		d_step { isPushing = false; isSignaled = true }
		d_step { hasWork = false; isSignaled = false; mustBeSeen = false }
	od
}

/* Worker.tryUnlist, and worker 1's entries and exits. */
active proctype changeLists() {
	byte l;

	do
	:: !hasWork ->
		lockNode();
		if
		:: d_step { isListed -> isListed = false }
			if
#ifndef NO_RESCAN
			:: hasWork -> isListed = true
#endif
			:: else -> removeWorker(INACTIVE, 0)
			fi
		:: !isListed
		fi;
		nodeLock = false
	:: atomic { lockNode(); select (l : ACTIVE .. INACTIVE) }
		if
		:: contains(l, 1) -> removeWorker(l, 1)
		:: else -> addWorker(l, 1)
		fi;
		d_step { l = 0; nodeLock = false }
	od
}

inline scanList(l) {
	remainingCount = lists[l].length;
	do
#ifdef SCAN_UPWARD
	:: d_step { remainingCount > 0 -> remainingCount--; mustBeSeen = mustBeSeen && lists[l].slots[i] != 0; i++ }
#else
	:: d_step { remainingCount > 0 -> remainingCount--; mustBeSeen = mustBeSeen && lists[l].slots[remainingCount] != 0 }
#endif
	:: atomic { remainingCount == 0 -> i = 0; break }
	od
}

/* Node.VisibleWorkers */
active proctype scanWorkers() {
	byte remainingCount, i;

	mustBeSeen = isSignaled;
#ifdef INACTIVE_FIRST
	scanList(INACTIVE);
	scanList(ACTIVE);
#else
	scanList(ACTIVE);
	scanList(INACTIVE);
#endif
	assert(!mustBeSeen) /* or recheckHints lowers the hint of queued work */
}
