/*
 * A joiner parks on a stolen frame (help.go), and the deque is its thief's.
 * The joiner is woken exactly once for each time it parks, always returns once
 * the frame is done, and does not sleep beside a public descendant while a
 * permit is free. wake.pml has the resume queue through which it gets the permit.
 *
 * good -DEAGER
 * bad  -DNO_UNPARK_OWNER     unlockAndPublish does not wake the joiner
 * bad  -DNO_PEEK_AFTER_FLAG  parkOnFrame sets its flag and sleeps
 * bad  -DLOCKED_IS_EMPTY     PeekAvailability trusts a locked word
 * bad  -DFLAG_BY_STORE       parkOnFrame sets the flag although the frame is done
 * bad  -DUNPARK_BY_STORE     unparkOwner wakes a joiner that has cleared its flag
 */

#define SLOTS 3

#include "deque.pml"

bool frameDone, ownerParked; /* header.state */
byte wakeCount;                  /* sched.Worker.wake */
bool asleep, returned;

/* sched.Worker.Ready */
inline readyOwner() {
	atomic { wakeCount++; assert(wakeCount == 1) }
}

/* header.unparkOwner. Its load may pass the thief's unlock. */
inline signalWork() {
	if
#ifndef NO_UNPARK_OWNER
	:: ownerParked ->
		if
#ifdef UNPARK_BY_STORE
		:: atomic { isFenced -> ownerParked = false } readyOwner()
#else
		:: atomic { isFenced && ownerParked -> ownerParked = false } readyOwner()
		:: isFenced && !ownerParked
#endif
		fi
#endif
	:: else
	fi
}

active proctype runThief() {
	byte i;
	bool published, wasParked;

	do
	:: if
	   :: fork()
	   :: atomic { ownTop > 0 -> i = ownTop - 1 } join(i)
	   fi;
	   signalIfPublished()
	:: atomic { ownTop == 0 && isFenced -> wasParked = ownerParked; ownerParked = false; frameDone = true } /* header.finish */
		if
		:: wasParked -> readyOwner()
		:: else
		fi;
		break
	:: break /* a long loop */
	od;
end:	false
}

/* Worker.waitForThief */
active proctype waitForThief() {
	byte snapshot;
	bool hasStolen, hasForcedFrames, public;

	do
	:: frameDone -> break
	:: !frameDone -> /* helpJoin */
		stealFrame(true, !frameDone, hasStolen, hasForcedFrames);
		atomic { hasStolen = false; hasForcedFrames = false }
	:: !frameDone -> /* parkOnFrame */
		if
#ifdef FLAG_BY_STORE
		:: ownerParked = true;
#else
		:: frameDone
		:: atomic { !frameDone -> ownerParked = true }
#endif
#if defined(LOCKED_IS_EMPTY)
			public = !locked && base < split;
#elif !defined(NO_PEEK_AFTER_FLAG)
			public = locked || base < split;
#endif
			if
			:: atomic { public && ownerParked -> public = false; ownerParked = false }
			:: atomic { !(public && ownerParked) -> public = false; asleep = true }
endParked:			atomic { wakeCount > 0 -> wakeCount--; asleep = false }
			fi
		fi
	od;
	returned = true
}

active proctype checkProperties() {
	timeout ->
	assert(wakeCount == 0);                 /* or its next sleep would end without a permit */
	assert(returned == frameDone);      /* or the join hangs */
	assert(!(asleep && base < split))   /* or it sleeps when it could help */
}
