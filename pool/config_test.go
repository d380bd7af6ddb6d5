package pool_test

import (
	"fmt"
	"math"
	"runtime"
	"testing"
	"time"

	"github.com/forkjoin/forkjoin/affinity"
	"github.com/forkjoin/forkjoin/numa"
	"github.com/forkjoin/forkjoin/numa/numatest"
	"github.com/forkjoin/forkjoin/pool"
)

func TestInvalidConfigErrorNamesTheField(t *testing.T) {
	cpus := getAllowedCPUs(t)
	topology := func(nodes ...numa.Node) pool.Config { return pool.Config{Topology: &numa.Topology{Nodes: nodes}} }
	for _, c := range []struct {
		config     pool.Config
		substrings []string
	}{
		{pool.Config{Parallelism: -3}, []string{"Parallelism", "-3", "32767"}},
		{pool.Config{Parallelism: 32768}, []string{"Parallelism", "32768", "32767"}},
		{pool.Config{Pin: 17}, []string{"Pin", "17", "PinNone"}},
		{pool.Config{Pin: -1}, []string{"Pin", "-1", "PinAuto"}},
		{pool.Config{MaxQueued: -5}, []string{"MaxQueued", "-5"}},
		{pool.Config{MaxSpares: 40000}, []string{"MaxSpares", "40000", "32767"}},
		{pool.Config{IdleTimeout: -time.Second}, []string{"IdleTimeout", "-1s"}},
		{pool.Config{CPUs: cpus.Union(affinity.Of(7777))}, []string{"CPUs", "7777", cpus.String()}},
		{topology(), []string{"Topology", "no CPUs"}},
		{topology(numa.Node{ID: -2, CPUs: cpus}), []string{"Topology", "-2"}},
		{topology(numa.Node{ID: 6, CPUs: cpus}, numa.Node{ID: 6}), []string{"Topology", "6"}},
		{topology(numa.Node{ID: 0, CPUs: cpus}, numa.Node{ID: 1, CPUs: cpus}), []string{"Topology", cpus.String()}},
		{topology(numa.Node{CPUs: affinity.Of(7777)}), []string{"Topology", "7777", cpus.String()}},
	} {
		p, err := pool.New(c.config)
		expectEqual(t, "the pool", p, nil)
		expectContains(t, err, c.substrings...)
	}
}

func TestExtremeConfigWorks(t *testing.T) {
	for _, c := range []pool.Config{
		{Parallelism: 32767, MaxSpares: 32767},
		{MaxSpares: math.MinInt, MaxQueued: math.MaxInt, IdleTimeout: math.MaxInt64},
		{MaxQueued: 1, IdleTimeout: 1},
		{Pin: pool.PinNode, Name: "\x00\xff\n a name far too long for any thread"},
		{Topology: &numa.Topology{Nodes: []numa.Node{{ID: 3}, {ID: 250, CPUs: getAllowedCPUs(t)}, {ID: 251, CPUs: affinity.Of(7777)}}}},
	} {
		p := openPool(t, c)
		for range 3 {
			runOnWorker(t, p, func(w *pool.Worker) { expectEqual(t, "fib", fib(w, 12), 144) })
		}
		expectNoError(t, p.Close())
	}
}

func TestPinningAsText(t *testing.T) {
	for text, expected := range map[string]pool.Pinning{"auto": pool.PinAuto, " CPU\r\n": pool.PinCPU, "PinNode": pool.PinNode, "None": pool.PinNone} {
		var actual, again pool.Pinning
		expectNoError(t, actual.UnmarshalText([]byte(text)))
		written, err := actual.MarshalText()
		expectNoError(t, err)
		expectNoError(t, again.UnmarshalText(written))
		expectEqual(t, text, [2]pool.Pinning{actual, again}, [2]pool.Pinning{expected, expected})
	}
	expectContains(t, new(pool.Pinning).UnmarshalText([]byte("core")), `"core"`, "auto, cpu, node or none")
}

func TestCommonReadsTheEnvironment(t *testing.T) {
	if !numatest.Subprocess(t, "FORKJOIN_PARALLELISM= 3\r\n", "FORKJOIN_PIN=None ") {
		return
	}
	s := pool.Common().Stats()
	expectEqual(t, "Parallelism", s.Parallelism, 3)
	expectEqual(t, "Pin", s.Pin, pool.PinNone)
	expectEqual(t, "another pool's Parallelism", openPool(t, pool.Config{}).Parallelism(), getDefaultParallelism(t))
}

func TestInvalidEnvironmentErrorNamesTheVariable(t *testing.T) {
	for _, c := range [][3]string{
		{"FORKJOIN_PARALLELISM", "many", "32767"}, {"FORKJOIN_PARALLELISM", "-1", "32767"},
		{"FORKJOIN_PARALLELISM", "99999999999999999999", "32767"}, {"FORKJOIN_PIN", "tight", "node"},
	} {
		t.Run(c[1], func(t *testing.T) {
			if !numatest.Subprocess(t, c[0]+"="+c[1]) {
				return
			}
			var g pool.Group
			g.Go(returnNil)
			p := pool.Common()
			for _, actual := range []any{p.Go(noOp), p.Run(bg, returnNil), waitForError(bg, pool.Submit(bg, p, makeConstantTask(1))), g.Wait(), p.Stats().Missing} {
				expectContains(t, actual, c[:]...)
			}
		})
	}
}

func getDefaultParallelism(tb testing.TB) int {
	return min(runtime.GOMAXPROCS(0), getAllowedCPUs(tb).Len())
}

func TestUnknownPartitionErrorNamesTheNode(t *testing.T) {
	p := openPool(t, pool.Config{Topology: &numa.Topology{Nodes: []numa.Node{{ID: 2}, {ID: 5, CPUs: getAllowedCPUs(t)}}}})
	for _, node := range []int{-1, 0, 2} {
		_, err := p.Partition(node)
		expectContains(t, err, fmt.Sprint("node ", node), "[5]")
	}
	pt, err := p.Partition(5)
	expectNoError(t, err)
	expectEqual(t, "the number of partitions", len(p.Partitions()), 1)
	runTask(t, pt, func(w *pool.Worker) { expectEqual(t, "Node", w.Node(), 5) })
}
