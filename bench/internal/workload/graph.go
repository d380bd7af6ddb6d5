package workload

import (
	"context"
	"sync/atomic"

	"github.com/forkjoin/forkjoin/bench/internal/protocol"
	"github.com/forkjoin/forkjoin/pool"
	"github.com/forkjoin/forkjoin/pool/par"
)

// A graph has the edges of vertex v in targets[offsets[v]:offsets[v+1]].
type graph struct{ offsets, targets []int32 }

// makeGraph returns a graph in which each vertex has up to maxDegree edges, chosen
// by pickTarget. That returns a negative number for no edge.
func makeGraph(vertexCount, maxDegree int, pickTarget func(vertex int, random uint64) int) graph {
	g, random := graph{offsets: make([]int32, 1, vertexCount+1)}, newRandom()
	for vertex := range vertexCount {
		for range 1 + random.IntN(maxDegree) {
			if target := pickTarget(vertex, random.Uint64()); target >= 0 {
				g.targets = append(g.targets, int32(target))
			}
		}
		g.offsets = append(g.offsets, int32(len(g.targets)))
	}
	return g
}

func (g *graph) getTargets(vertex int32) []int32 {
	return g.targets[g.offsets[vertex]:g.offsets[vertex+1]]
}

// newBFS numbers the vertices of a random graph by their distance from vertex 0, plus one.
func newBFS(vertexCount int) Instance {
	g := makeGraph(vertexCount, 15, func(_ int, random uint64) int { return int(random % uint64(vertexCount)) })
	levels := make([]int32, vertexCount)
	frontiers := [2][]int32{make([]int32, 0, vertexCount), make([]int32, 0, vertexCount)}
	search := func(expandFrontier func(next, frontier []int32, level int32) []int32) uint64 {
		levels[0] = 1
		frontier := append(frontiers[1], 0)
		for level := int32(2); len(frontier) > 0; level++ {
			frontier = expandFrontier(frontiers[level%2], frontier, level)
		}
		return 0
	}
	expandShared := func(next, frontier []int32, level int32) []int32 {
		for _, vertex := range frontier {
			for _, target := range g.getTargets(vertex) {
				if atomic.LoadInt32(&levels[target]) == 0 && atomic.CompareAndSwapInt32(&levels[target], 0, level) {
					next = append(next, target)
				}
			}
		}
		return next
	}
	return (&problem[uint64]{
		reset: func() { clear(levels) },
		serial: func() uint64 {
			return search(func(next, frontier []int32, level int32) []int32 {
				for _, vertex := range frontier {
					for _, target := range g.getTargets(vertex) {
						if levels[target] == 0 {
							levels[target], next = level, append(next, target)
						}
					}
				}
				return next
			})
		},
		coarse: func(f spawner) uint64 {
			return search(func(next, frontier []int32, level int32) []int32 {
				var length atomic.Int64
				f.sumBlocks(len(frontier), 256, func(r indexRange) uint64 {
					var buffer [4096]int32
					found := expandShared(buffer[:0], frontier[r.lo:r.hi], level)
					end := int(length.Add(int64(len(found))))
					copy(next[end-len(found):end], found)
					return 0
				})
				return next[:length.Load()]
			})
		},
		task: func(*pool.Worker) uint64 {
			return search(func(next, frontier []int32, level int32) []int32 {
				return par.AppendRange(next, len(frontier), func(out []int32, lo, hi int) []int32 {
					return expandShared(out, frontier[lo:hi], level)
				})
			})
		},
		computeDigest: func() (digest uint64) {
			for vertex, level := range levels {
				digest += uint64(level) * protocol.Mix(uint64(vertex))
			}
			return digest
		},
	}).computeExpected()
}

// buildTarget is one step of a build, which takes from nothing to some twenty microseconds.
func buildTarget(target int, inputs []uint64) uint64 {
	seed := uint64(target)
	for _, input := range inputs {
		seed = protocol.Mix(seed + input)
	}
	return simulateWork(seed, int(protocol.Mix(uint64(target))%4096))
}

// getDependencies returns the elements of values that target depends on.
func getDependencies[T any](g *graph, target int, values []T) []T {
	indices := g.getTargets(int32(target))
	selected := make([]T, len(indices))
	for offset, index := range indices {
		selected[offset] = values[index]
	}
	return selected
}

// newBuild builds targets that each depend on up to four of the 2000 before them.
func newBuild(targetCount int) Instance {
	g := makeGraph(targetCount, 4, func(target int, random uint64) int { return target - 1 - int(random%2000) })
	hashOutputs := func(outputs []uint64) uint64 { return buildTarget(0, outputs) }
	return (&problem[uint64]{
		serial: func() uint64 {
			outputs := make([]uint64, targetCount)
			for target := range outputs {
				outputs[target] = buildTarget(target, getDependencies(&g, target, outputs))
			}
			return hashOutputs(outputs)
		},
		goroutines: func() uint64 {
			outputs, done := make([]uint64, targetCount), make([]chan struct{}, targetCount)
			for target := range outputs {
				done[target] = make(chan struct{})
				go func() {
					for _, dependency := range g.getTargets(int32(target)) {
						<-done[dependency]
					}
					outputs[target] = buildTarget(target, getDependencies(&g, target, outputs))
					close(done[target])
				}()
			}
			for _, channel := range done {
				<-channel
			}
			return hashOutputs(outputs)
		},
		external: func(p *pool.Pool) (uint64, error) {
			ctx, futures := context.Background(), make([]*pool.Future[uint64], targetCount)
			for target := range futures {
				futures[target] = pool.WhenAll(getDependencies(&g, target, futures)...).
					Then(ctx, p, func(_ *pool.Worker, inputs []uint64) (uint64, error) { return buildTarget(target, inputs), nil })
			}
			outputs, err := pool.WhenAll(futures...).Wait(ctx)
			return hashOutputs(outputs), err
		},
	}).computeExpected()
}
