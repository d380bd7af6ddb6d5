package deque

import (
	"math/rand/v2"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/forkjoin/forkjoin/pool/internal/fence"
)

func TestWordHoldsEveryIndex(t *testing.T) {
	for _, s := range []Span{{}, {0, 1, false}, {0, Max, false}, {Max - 1, Max, true}, {Max, Max, false}} {
		var d Indices
		d.Unlock(s)
		if hasPublic := s.Base < s.Split && !s.eager; d.HasPublicSlots() != hasPublic {
			t.Errorf("%+v: HasPublicSlots is %v", s, !hasPublic)
		}
		got := d.Lock()
		if got != s {
			t.Errorf("%+v came back as %+v", s, got)
		}
		_, relocked := d.TryLock()
		if availability, _ := d.PeekAvailability(); relocked || availability != Public || d.Push(Max-1) || d.Pop(Max-1) {
			t.Errorf("%+v: the lock is ignored, or taken for emptiness", s)
		}
	}
}

func push(d *Indices) {
	if !d.Push(d.Top()) {
		d.UnlockAndPublish(d.Lock(), d.Top(), false)
	}
}

// steal takes the oldest slot, by force if need be.
func steal(d *Indices) (slot int, ok bool) {
	availability, _ := d.PeekAvailability()
	if availability == Empty {
		return 0, false
	}
	s := d.Lock()
	if s.Base == s.Split {
		d.Force(&s)
	}
	if slot, ok = s.Base, s.Base < s.Split; ok {
		s.Base++
	}
	d.Unlock(s)
	return slot, ok
}

func TestPrivateSlotsAreHadByForce(t *testing.T) {
	if fence.WaitForRegistration(); !fence.Ready() {
		t.Skip("nothing is private without a cheap fence")
	}
	var d Indices
	expectAvailability := func(expected Availability, expectedBase, expectedLength int) {
		t.Helper()
		if availability, base := d.PeekAvailability(); availability != expected || base != expectedBase || d.Len() != expectedLength {
			t.Errorf("availability, base and length are %d, %d and %d, expected %d, %d and %d", availability, base, d.Len(), expected, expectedBase, expectedLength)
		}
	}
	expectAvailability(Empty, 0, 0)
	for range 4 {
		push(&d)
	}
	expectAvailability(Public, 0, 4)
	steal(&d)
	expectAvailability(Private, 1, 3)
	if !d.Pop(3) {
		t.Error("the owner could not pop a private slot")
	}
	steal(&d)
	expectAvailability(Public, 2, 1)
	if d.Pop(2) {
		t.Error("the owner popped a public slot without the lock")
	}
}

func TestUnlockPublishesTheOlderHalf(t *testing.T) {
	fence.WaitForRegistration()
	var d Indices
	expected := Span{2, 6, false}
	if !fence.Ready() {
		expected = Span{2, 9, true}
	}
	d.Lock()
	published, got := d.UnlockAndPublish(Span{Base: 2, Split: 2}, 9, false), d.Lock()
	if !published || got != expected {
		t.Errorf("UnlockAndPublish returned %v and left %+v, expected %+v", published, got, expected)
	}
	published, got = d.UnlockAndPublish(expected, 1, false), d.Lock()
	if published || got.Base != 1 || got.Split != 1 {
		t.Errorf("UnlockAndPublish below base returned %v and left %+v", published, got)
	}
}

func TestPublishingAllLeavesNoPushPrivate(t *testing.T) {
	var d Indices
	d.UnlockAndPublish(d.Lock(), 5, true)
	isPrivate, span := d.Push(5), d.Lock()
	if isPrivate || span.Split != 5 {
		t.Error("a slot stayed private")
	}
}

func TestEachSlotGoesToOwnerOrOneThief(t *testing.T) {
	fence.WaitForRegistration()
	const depth = 4
	var d Indices
	var takers [depth]atomic.Int32
	var stop atomic.Bool
	var thieves sync.WaitGroup
	for range 2 {
		thieves.Go(func() {
			for !stop.Load() {
				if slot, ok := steal(&d); ok {
					takers[slot].Add(1)
				} else {
					runtime.Gosched()
				}
			}
		})
	}
	defer thieves.Wait()
	defer stop.Store(true)

	random := rand.New(rand.NewPCG(1, 2))
	for range 100_000 {
		top := d.Top()
		if top == 0 || top < depth && random.IntN(2) == 0 {
			push(&d)
			continue
		}
		slot := top - 1
		mine := d.Pop(slot)
		if !mine {
			d.Unpop(slot)
			s := d.Lock()
			mine = slot >= s.Base
			d.UnlockAndPublish(s, slot, false)
		}
		if mine {
			takers[slot].Add(1)
		}
		for takers[slot].Load() == 0 {
			runtime.Gosched()
		}
		if n := takers[slot].Swap(0); n != 1 {
			t.Fatalf("slot %d was taken %d times", slot, n)
		}
	}
}
