/*
 * Every frame runs exactly once, and a helper takes only descendants of the
 * frame that it joins. The owner forks and joins forever. Thieves meet only
 * under the lock, so one process stands for any number of them.
 *
 * EAGER lets each UnlockAndPublish choose its mode, ANY_ORDER joins in any order, GROW
 * replaces the slots, and HELP adds a joiner whose frame the owner has stolen.
 * With ATOMIC_TOP, as on arm64, no barrier is needed.
 *
 * good -DSLOTS=4 -DEAGER -DANY_ORDER -DGROW
 * good -DSLOTS=3 -DEAGER -DANY_ORDER -DHELP
 * good -DSLOTS=3 -DEAGER -DANY_ORDER -DATOMIC_TOP -DNO_FORCE_BARRIER
 * bad  -DSLOTS=3 -DNO_FORCE_BARRIER                Force without membarrier
 * bad  -DSLOTS=3 -DPOP_IGNORES_LOCK                Pop tests split alone
 * bad  -DSLOTS=3 -DFORCE_LOWERS_SPLIT              Force trusts the top of a failing Pop
 * bad  -DSLOTS=3 -DTOP_BEFORE_FRAME                Push before the frame is filled
 * bad  -DSLOTS=3 -DANY_ORDER -DCOMPACT_KEEPS_BASE  compactSlots moves frames but not base
 * bad  -DSLOTS=3 -DGROW -DGROW_UNLOCKED            setSlots without the lock
 * bad  -DSLOTS=3 -DHELP -DNO_START_INDEX           a helper takes frames below startIndex
 * bad  -DSLOTS=3 -DHELP -DVALID_BEFORE_LOCK        it validates its target only before it locks
 * bad  -DSLOTS=3 -DHELP -DNO_STEAL_COUNT           it takes a later steal of the frame for its own
 */

#define FRAMES
#define signalWork() skip

#include "deque.pml"

/* The header of the frame that the owner has stolen from somebody else. */
byte stealCount;   /* state, without its flags */
bool isRunning;  /* frameDone is clear */
byte startIndex;

/* Worker.growSlots and clearFrames. Thieves write to frames and never to slots, so the copy needs no lock. */
inline setSlots(n) {
#ifdef GROW_UNLOCKED
	length = n
#else
	atomic { lock(); length = n; unlockAndPublish(ownTop) }
#endif
}

active proctype runOwner() {
	byte i;
	bool published;

	do
	:: fork(); signalIfPublished()
	:: atomic {
		ownTop > startIndex ->
		i = ownTop - 1;
#ifdef ANY_ORDER
		assert(frame[i] != Tombstone); /* or drain would run it */
		do
		:: i > startIndex -> i--
		:: frame[i] != Tombstone -> break
		:: i == startIndex && frame[i] == Tombstone -> i = ownTop - 1; break
		od
#endif
	   }
	   join(i); signalIfPublished()
#ifdef GROW
	:: ownTop == length && length < SLOTS -> setSlots(length + 1); signalIfPublished()
	:: ownTop == 0 && length > 2 -> setSlots(2); signalIfPublished()
#endif
#ifdef HELP
	/* Worker.stealFrame and runStolen, perhaps above older frames; then header.finish. */
	:: atomic { isFenced && !isRunning && stealCount < 2 -> stealCount++; isRunning = true; startIndex = ownTop }
	:: atomic { isFenced && isRunning && ownTop == startIndex -> isRunning = false; startIndex = 0 }
#endif
	od
}

/* helpTarget.isValid */
#ifdef NO_STEAL_COUNT
#define isValid isRunning
#else
#define isValid (isRunning && stealCount == targetSteal)
#endif

active proctype runThief() {
	byte snapshot, targetSteal, targetStartIndex;
	bool force, hasStolen, hasForcedFrames;

	do
	:: atomic {
		if
		:: force = true
		:: force = false
		fi;
		if
		:: true                                                   /* stealAttempt.stealFromWorker */
		:: isRunning && stealCount == 1 -> targetSteal = stealCount; targetStartIndex = startIndex /* Worker.stealDescendant */
		fi
	   }
#if defined(NO_START_INDEX)
	   stealFrame(force, targetSteal == 0 || isValid, hasStolen, hasForcedFrames);
#elif defined(VALID_BEFORE_LOCK)
	   stealFrame(force, base >= targetStartIndex, hasStolen, hasForcedFrames);
#else
	   stealFrame(force, targetSteal == 0 || base >= targetStartIndex && isValid, hasStolen, hasForcedFrames);
#endif
	   d_step { force = false; hasStolen = false; hasForcedFrames = false; targetSteal = 0; targetStartIndex = 0 }
	od
}

/* header.finish, by any thief of any frame. */
active proctype finishFrames() {
end:	do
	:: d_step { frame[0] == Stolen -> frame[0] = Done }
	:: d_step { frame[1] == Stolen -> frame[1] = Done }
#if SLOTS > 2
	:: d_step { frame[2] == Stolen -> frame[2] = Done }
#endif
#if SLOTS > 3
	:: d_step { frame[3] == Stolen -> frame[3] = Done }
#endif
	od
}
