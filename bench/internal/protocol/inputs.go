package protocol

import "cmp"

const (
	gamma = 0x9e3779b97f4a7c15
	prime = 0x100000001b3
)

// FullRow has a bit for each column of the nqueens board.
const FullRow = 1<<11 - 1

// Checksums has the right answer to each workload.
var Checksums = map[string]uint64{
	"fib":         2178309,
	"nqueens":     2680,
	"treesum":     7610943128314304580,
	"skew":        15609490343575370695,
	"sum":         5139540174926872699,
	"bandwidth":   14775720019199215022,
	"sum_small":   10386642331120718336,
	"for_small":   5858172304490859791,
	"sort":        11123237286804889463,
	"sort_func":   16967225939449089261,
	"sort_f64":    9647574357706252524,
	"sort_words":  13042951548156437057,
	"sort_urls":   17979961485751686736,
	"sort16":      11383813440793090698,
	"sort64":      12663034525482587414,
	"count":       403249078243655991,
	"prefix_sum":  11531924058043027177,
	"map":         792729288318368614,
	"submit":      SubmitTasks,
	"submit_many": SubmitTasks,
	"group_2":     GroupTasks,
	"group_64":    GroupTasks,
	"roundtrip":   Calls,
	"wake":        1,
}

// Mix is the output function of splitmix64.
func Mix(z uint64) uint64 {
	z += gamma
	z = (z ^ z>>30) * 0xbf58476d1ce4e5b9
	z = (z ^ z>>27) * 0x94d049bb133111eb
	return z ^ z>>31
}

func getDatum(i int) uint64 { return Mix(1 + uint64(i)*gamma) }

// MakeData returns the first n numbers of the input sequence.
func MakeData(n int) []int64 {
	return makeInput(n, func(datum, _ uint64) int64 { return int64(datum) })
}

// Hash returns a checksum that depends on the order of xs.
func Hash(xs []int64) uint64 {
	return computeHash(xs, func(x int64) uint64 { return uint64(x) })
}

// A Node is part of treesum's input. It has two children or none.
type Node struct {
	Value       uint64
	Left, Right *Node
}

func makeTree(levels, index int) *Node {
	n := &Node{Value: getDatum(index)}
	if levels > 1 {
		n.Left = makeTree(levels-1, index+1)
		n.Right = makeTree(levels-1, index+1<<(levels-1))
	}
	return n
}

// A Record is an element of the input of sort_func and sort16.
type Record struct{ Key, Index uint64 }

// CompareRecords orders records by key alone.
func CompareRecords(x, y Record) int { return cmp.Compare(x.Key, y.Key) }
