/*
 * One worker's split deque on x86: package deque, fork.go, join.go, frame.go
 * and Worker.stealFrame. steal.pml, publish.pml and park.pml include it, after they
 * define SLOTS and signalWork(). With FRAMES it also follows what the frames hold;
 * without, a stolen frame is done at once.
 *
 * The owner's plain and release stores wait in a FIFO buffer while its loads go
 * ahead. A fence is a wait for that buffer to be empty: the owner's own, at a
 * CAS, or one that membarrier forces on it. Whatever changes only under the
 * lock is written directly, since nobody can act on it before the unlock is visible.
 */

#define min(a, b) ((a) < (b) -> (a) : (b))
#define max(a, b) ((a) > (b) -> (a) : (b))

mtype = { Fill, Top, Unlock };                /* stores */
mtype = { Free, Forked, Stolen, Done, Tombstone }; /* what has become of a slot's frame */

byte base, split;        /* Indices.word */
bool locked, eager;
byte top;                /* Indices.top, in memory */
byte ownTop;             /* the same, as the owner sees it */
mtype frame[SLOTS] = Free;
byte length = SLOTS;     /* len(Worker.slots) */
bool hiddenHint;         /* sched.Hidden */

chan buffer = [3] of { mtype, byte };
bool unlocking;          /* the owner's unlock is in the buffer */

byte ancestor[SLOTS];    /* for the properties: the steal that each frame descends from, or 0 */

hidden byte each, next, oldBase, oldSplit, value;
hidden mtype store;

#define isFenced      (len(buffer) == 0)
#define ownerSeesLock (locked && !unlocking)
#ifdef PUSH_IGNORES_LOCK
#define hasPublicSlots (ownerSeesLock || !eager && base < split)
#else
#define hasPublicSlots (!ownerSeesLock && !eager && base < split)
#endif

active proctype flushStoreBuffer() {
end:	do
	:: d_step {
		buffer ? store, value;
		if
		:: store == Top -> top = value
		:: store == Unlock -> locked = false; unlocking = false
		:: else
		fi
	}
	od
}

/* The owner. */

inline setTop(t) {
	buffer ! Top, t;
	ownTop = t
}

/* Where asm.BufferedStores is false, as on arm64, a store of top is visible before the next load. */
#ifdef ATOMIC_TOP
#define topStored isFenced
#else
#define topStored true
#endif

/* Indices.Lock */
inline lock() {
	isFenced && !locked -> locked = true
}

/* Indices.UnlockAndPublish. Worker.unlockAndPublish is this and then signalIfPublished. */
inline unlockAndPublish(t) {
	if
	:: t != ownTop -> setTop(t)
	:: else
	fi;
	base = min(base, ownTop);
	split = min(split, ownTop);
#ifdef EAGER
	if
	:: eager = true
	:: eager = false
	fi;
#endif
	published = split < ownTop && (eager || base == split);
	split = (eager -> ownTop : (base == split -> (split + ownTop + 1) / 2 : split));
	buffer ! Unlock, 0;
	unlocking = true
}

inline signalIfPublished() {
	if
	:: published -> published = false; signalWork()
	:: else
	fi
}

/* Fork, Indices.Push and Worker.finishPush. The caller signals. */
inline fork() {
	atomic {
		ownTop < length && len(buffer) < 2 ->
		frame[ownTop] = Forked;
#if !defined(FRAMES)
		setTop(ownTop + 1)
#elif defined(TOP_BEFORE_FRAME)
		setTop(ownTop + 1);
		buffer ! Fill, ownTop - 1
#else
		ancestor[ownTop] = (isRunning -> stealCount : 0);
		buffer ! Fill, ownTop;
		setTop(ownTop + 1)
#endif
	}
	if
	:: topStored && hasPublicSlots
	:: topStored && !hasPublicSlots -> atomic { lock(); unlockAndPublish(ownTop) }
	fi
}

/* Worker.compactSlots, from slot i. It leaves the new top in i. */
inline compactSlots(i) {
	d_step {
		do
		:: i > 0 && frame[i - 1] == Tombstone -> i--
		:: else -> break
		od;
		oldBase = base;
		oldSplit = split;
		next = i;
		for (each : i .. ownTop - 1) {
			if
			:: frame[each] != Tombstone ->
				frame[next] = frame[each];
				ancestor[next] = ancestor[each];
				next++
			:: else
			fi;
#ifndef COMPACT_KEEPS_BASE
			base = (each + 1 == oldBase -> next : base);
#endif
			split = (each + 1 == oldSplit -> next : split)
		}
		for (each : next .. ownTop - 1) {
			frame[each] = Free;
			ancestor[each] = 0
		}
		i = next
	}
}

/*
 * Worker.popOrJoin and freeSlot. If a thief is still running the frame, the owner
 * goes back to its loop, where it may fork and join as it would while helping,
 * and tries again later.
 */
inline popOrJoin(i) {
	atomic {
		lock();
		if
		:: i < base && frame[i] != Done ->
			assert(frame[i] == Stolen); /* or it waits for a frame that nobody runs */
			i = ownTop
		:: else ->
			assert(i < base || frame[i] == Forked); /* or it runs the frame a second time */
			frame[i] = Tombstone;
			ancestor[i] = 0;
			if
			:: compactSlots(i)
			:: i < ownTop - 1 -> i = ownTop /* compaction is left for later */
			fi
		fi;
		unlockAndPublish(i);
		i = 0
	}
}

/* Join and Task.Join, of slot i: Indices.Pop, or Unpop and popOrJoin. The caller signals. */
inline join(i) {
	if
	:: atomic { i == ownTop - 1 && (i == 0 || frame[i - 1] != Tombstone) && len(buffer) < 3 -> setTop(i) }
		if
		:: d_step {
#ifdef POP_IGNORES_LOCK
			topStored && split <= i ->
#else
			topStored && !ownerSeesLock && split <= i ->
#endif
			assert(frame[i] == Forked); /* or it runs the frame a second time */
			frame[i] = Free;
			ancestor[i] = 0;
			i = 0
		}
		:: atomic { (ownerSeesLock || split > i) && len(buffer) < 3 -> setTop(i + 1) }
			popOrJoin(i)
		fi
#ifdef ANY_ORDER
	:: popOrJoin(i)
#endif
	fi
}

/* A thief. */

/* Indices.PeekAvailability: whether the deque is other than Empty. */
inline peekAvailability(found) {
	atomic {
#ifdef LOCKED_IS_EMPTY
		found = !locked && base < split;
#else
		found = locked || base < split;
#endif
		snapshot = (found -> 0 : split)
	}
	atomic { found = found || top > snapshot; snapshot = 0 }
}

/*
 * Worker.stealFrame, forcing or not. It takes the oldest frame if that is allowed,
 * and so sets hasStolen; hasForcedFrames says that it has left frames that it forced out.
 */
inline stealFrame(force, allowed, hasStolen, hasForcedFrames) {
	atomic { !locked -> locked = true; snapshot = length }
	if
	:: force && base == split && top > base && !eager ->
#ifndef NO_FORCE_BARRIER
		isFenced;
#endif
		atomic {
			hasForcedFrames = top > split;
#ifdef FORCE_LOWERS_SPLIT
			split = top
#else
			split = max(split, top)
#endif
		}
	:: else
	fi;
	atomic {
		assert(snapshot == length && base <= split && split <= length); /* or it reads stale slots */
		snapshot = base;
		do
		:: base < split && frame[base] == Tombstone -> base++
		:: else -> break
		od;
		hasStolen = base < split && (allowed);
		if
		:: hasStolen ->
			assert(frame[base] == Forked); /* or it runs the frame a second time */
#ifdef FRAMES
			assert(!(buffer ?? [Fill, eval(base)])); /* or it reads a half-written frame */
			assert(targetSteal == 0 || ancestor[base] == targetSteal); /* or a joiner runs unrelated work */
			frame[base] = Stolen;
			ancestor[base] = 0;
#else
			frame[base] = Done;
#endif
			base++
		:: else
		fi;
		hasForcedFrames = hasForcedFrames && base < split;
#if defined(HINTS) && !defined(NO_HIDDEN_HINT)
		hiddenHint = hiddenHint || base != snapshot && base == split && !eager;
#endif
		snapshot = 0
	}
	locked = false
}
