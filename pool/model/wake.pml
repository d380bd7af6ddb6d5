/*
 * No wake-up is lost, with no help from the monitor: in a final state no queued
 * task or resuming worker waits while a permit is free, and the permit word agrees
 * with the workers' states. permits.pml explains the flags. MAX_SPARES is a hard
 * limit, and FAN_OUT lets a searcher that finds a task unpark an additional one.
 *
 * good -DPERMITS=2 -DTASKS=3 -DFAN_OUT
 * good -DPERMITS=1 -DTASKS=3 -DBLOCKS=1 -DMANAGED -DHANDOFF
 * good -DPERMITS=1 -DTASKS=2 -DBLOCKS=2 -DMANAGED -DMAX_SPARES=1
 * good -DPERMITS=2 -DTASKS=2 -DBLOCKS=1 -DMANAGED
 * good -DPERMITS=2 -DTASKS=3 -DNODES=2 -DLAST_NODE
 * good -DPERMITS=3 -DTASKS=2 -DNODES=2 -DLAST_NODE
 * good -DPERMITS=2 -DTASKS=2 -DNODES=2 -DNODE_BOUND
 * good -DPERMITS=1 -DTASKS=2 -DNODES=2 -DNODE_BOUND -DBLOCKS=1 -DMANAGED -DHANDOFF
 * bad  -DPERMITS=1 -DTASKS=2 -DNO_RESCAN                                       recheckHints lowers a hint and returns
 * bad  -DPERMITS=2 -DTASKS=2 -DNO_NOTIFY_AT_RUNNING                            TransitionToRunning does not notify
 * bad  -DPERMITS=1 -DTASKS=2 -DRELEASE_KEEPS_PENDING                           releasePermits leaves workPending set
 * bad  -DPERMITS=1 -DTASKS=2 -DNODES=2 -DNODE_BOUND -DRELEASE_IGNORES_PENDING  passOnPermit reads only its node's hints
 * bad  -DPERMITS=2 -DTASKS=2 -DNODES=2 -DNODE_BOUND -DRELEASE_IGNORES_HINTS    passOnPermit reads only workPending
 * bad  -DPERMITS=3 -DTASKS=2 -DNODES=2 -DLAST_NODE -DPARK_IGNORES_SEARCHING    a searcher parks as a Running worker does
 * bad  -DPERMITS=2 -DTASKS=3 -DNODES=2 -DLAST_NODE -DRECHECK_WITHOUT_NOTIFY    RefreshHints ignores what it finds
 * bad  -DPERMITS=1 -DTASKS=2 -DBLOCKS=1 -DMANAGED -DNO_WAITERS_FLAG            a failed grant does not set hasWaiters
 * bad  -DPERMITS=1 -DTASKS=2 -DBLOCKS=1 -DMANAGED -DGRANT_KEEPS_WAITERS        the last grant leaves it set
 * bad  -DPERMITS=1 -DTASKS=2 -DBLOCKS=1 -DHANDOFF -DHANDOFF_NOT_COUNTED        a handoff does not count its caller as blocked
 */

#ifndef MAX_SPARES
#define MAX_SPARES 9
#endif
#define getSpareLimit() MAX_SPARES
#define isSpareDenied   (countSpareCapacity <= 0)

#include "permits.pml"

active proctype checkProperties() {
	timeout -> checkFinalState()
}
