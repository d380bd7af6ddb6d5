package loop

import (
	"cmp"
	"slices"
	"unsafe"

	"github.com/forkjoin/forkjoin/numa"
	"github.com/forkjoin/forkjoin/pool/internal/taskapi"
)

// This file gives the ranges their first indices.

// An Extent is where a slice lies. The zero value is nowhere.
type Extent struct {
	Base unsafe.Pointer
	Size int // of an element
}

// From returns the part of e that begins at element i, which it must have.
func (e Extent) From(i int) Extent { return Extent{unsafe.Add(e.Base, i*e.Size), e.Size} }

// distributeRanges fills the ranges and sets the counts. It returns the range of the
// caller, w, and the other nodes' pending helpers. The rest of those are w's to fork.
func (l *Loop) distributeRanges(w taskapi.Worker) (callerRange *WorkerRange, remoteNodes []taskapi.NodeWorkers) {
	expectedTime := l.cost.estimateTime(l.spec.N)
	if l.spec.InOrder {
		l.nextIndex.StoreRelease(0)
	}
	if l.isShort {
		return l.distributeShortLoop(w, expectedTime), nil
	}

	l.handoff.dismissHelpers()
	l.ranges.reset()
	workerCount := l.countUsefulWorkers(l.spec.N, min(expectedTime/minForkShare, int64(l.fairShare)))
	l.counts.StoreRelease(packCounts(1, workerCount-1))
	// Helpers beyond the parallelism arrive only if calls block. They get ranges then.
	workerCount = min(workerCount, w.Parallelism())
	if workerCount > 1 && l.spec.Near.Size > 0 && !l.spec.InOrder {
		if nodes, topology := w.NodeWorkers(); nodes != nil && len(nodes) <= workerCount {
			nodes = scaleWorkerCounts(nodes, workerCount)
			shares := planShares(l.locateIndices(len(nodes), workerCount, expectedTime), l.getGrain(), nodes, topology)
			return l.divideByNode(w.Node(), nodes, shares)
		}
	}
	ranges := l.ranges.allocateRanges(workerCount)
	l.divideEvenly(ranges, 1)
	return ranges[0], nil
}

// distributeShortLoop gives ranges to the caller and the helpers that are spinning.
func (l *Loop) distributeShortLoop(w taskapi.Worker, expectedTime nanos) (callerRange *WorkerRange) {
	h := &l.handoff
	h.selectMailboxes(w, l, l.countUsefulWorkers(l.spec.N, min(expectedTime/minHandoffShare, int64(l.limit.Load())))-1)
	storeIfChanged(&l.counts, packCounts(1+len(h.offered), 0))
	if len(h.offered) == 0 {
		if r := l.ranges.tryReuseOnlyRange(l.countInitialIndices()); r != nil {
			return r
		}
	}
	l.ranges.reset()
	h.ranges = append(h.ranges[:0], l.ranges.allocateRanges(1)[0])
	for _, m := range h.offered {
		m.hasUncountedExit.StoreRelease(0)
		h.ranges = append(h.ranges, &m.WorkerRange)
	}
	l.divideEvenly(h.ranges, len(h.ranges))
	return h.ranges[0]
}

// countInitialIndices returns how many indices the ranges start with.
func (l *Loop) countInitialIndices() int {
	if l.spec.InOrder {
		return 0 // they come from l.nextIndex
	}
	return l.spec.N
}

// divideEvenly makes ranges the loop's only group. The first ownedCount have owners.
func (l *Loop) divideEvenly(ranges []*WorkerRange, ownedCount int) {
	n, g := l.countInitialIndices(), l.getGrain()
	lo := 0
	for i, r := range ranges {
		hi := g.findPartStart(0, n, i+1, len(ranges))
		r.fillLocked(lo, hi)
		lo = hi
	}
	l.ranges.addGroup(0, ranges, ownedCount)
	l.ranges.linkGroups()
}

// divideByNode makes a group of each node's shares, and returns as distributeRanges does.
func (l *Loop) divideByNode(callerNode int, nodes []taskapi.NodeWorkers, shares []numa.Run) (callerRange *WorkerRange, remoteNodes []taskapi.NodeWorkers) {
	// A caller on a node without workers takes the place of one of the first node's.
	callerIndex := max(0, slices.IndexFunc(nodes, func(n taskapi.NodeWorkers) bool { return n.Node == callerNode }))
	slices.SortStableFunc(shares, func(a, b numa.Run) int { return cmp.Compare(a.Node, b.Node) })
	for i, node := range nodes {
		shareCount := 0
		for shareCount < len(shares) && shares[shareCount].Node == node.Node {
			shareCount++
		}
		ranges := l.ranges.allocateRanges(max(shareCount, 1))
		ranges[0].fillLocked(0, 0)
		for j, share := range shares[:shareCount] {
			ranges[j].fillLocked(share.Lo, share.Hi)
		}
		shares = shares[shareCount:]
		if i == callerIndex {
			callerRange = ranges[0]
			l.ranges.addGroup(node.Node, ranges, 1)
		} else {
			remoteNodes = append(remoteNodes, node)
			l.ranges.addGroup(node.Node, ranges, 0)
		}
	}
	l.ranges.linkGroups()
	return callerRange, remoteNodes
}

// What asking the kernel costs, and how fast a worker can at best go through memory.
const (
	queryTime          nanos = 1500
	sampleTime         nanos = 100
	bytesPerNanosecond       = 8

	maxSamplesPerNode = 32
)

// estimateNodes is a variable for the sake of tests.
var estimateNodes = numa.Estimate[byte]

// locateIndices returns the nodes of the indices, as well as a hundredth of the
// loop's time can tell.
func (l *Loop) locateIndices(nodeCount, workerCount int, expectedTime nanos) []numa.Run {
	size := l.spec.Near.Size
	byteCount := l.spec.N * size
	if l.cost == 0 {
		expectedTime = nanos(byteCount / bytesPerNanosecond)
	}
	samplesPerNode := min((expectedTime/nanos(workerCount)/100-queryTime)/sampleTime/nanos(nodeCount), maxSamplesPerNode)
	if samplesPerNode < 1 {
		return []numa.Run{{Hi: l.spec.N, Node: numa.Unknown}}
	}
	runs := estimateNodes(unsafe.Slice((*byte)(l.spec.Near.Base), byteCount), int(samplesPerNode)*nodeCount)
	for i, r := range runs {
		runs[i].Lo, runs[i].Hi = (r.Lo+size-1)/size, (r.Hi+size-1)/size
	}
	return runs
}
