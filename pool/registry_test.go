package pool

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestRegistryGivesTheLowestFreeIndexAndShrinks(t *testing.T) {
	var r registry
	var registered []*Worker
	random := rand.New(rand.NewPCG(1, 2))
	isUsed := make([]bool, 4000)
	for step := 0; step < 3000 || len(registered) > 0; step++ {
		if step < 3000 && (len(registered) == 0 || random.IntN(3) > 0) {
			w := new(Worker)
			r.registerWorker(w)
			if expected := slices.Index(isUsed, false); w.Index() != expected {
				t.Fatalf("step %d: index %d, expected %d", step, w.Index(), expected)
			}
			registered, isUsed[w.index] = append(registered, w), true
			continue
		}
		i := random.IntN(len(registered))
		r.deregisterWorker(registered[i])
		isUsed[registered[i].index] = false
		registered = slices.Delete(registered, i, i+1)
	}
	if cap(r.workers) > 256 {
		t.Errorf("an empty registry has capacity for %d workers, expected at most 256", cap(r.workers))
	}
}
