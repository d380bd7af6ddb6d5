package workload

import (
	"runtime"
	"slices"
	"strings"

	"github.com/forkjoin/forkjoin/bench/internal/protocol"
	"github.com/forkjoin/forkjoin/pool"
	"github.com/forkjoin/forkjoin/pool/par"
)

type person struct {
	name             string
	id, age, balance uint64
}

func compareNames(a, b person) int { return strings.Compare(a.name, b.name) }

// newNameSort sorts records whose names are a family name and a given name, so many share a prefix.
func newNameSort(recordCount int) Instance {
	random := newRandom()
	getFamilyName, getGivenName := newWordSource(random, 1+recordCount/4), newWordSource(random, 5000)
	input := make([]person, recordCount)
	for index := range input {
		input[index] = person{getFamilyName() + ", " + getGivenName(), uint64(index), random.Uint64N(100), random.Uint64()}
	}
	var people []person
	buffer := make([]person, recordCount)
	return (&problem[uint64]{
		reset:  func() { people = append(people[:0], input...) },
		serial: func() uint64 { slices.SortFunc(people, compareNames); return 0 },
		coarse: func(f spawner) uint64 {
			reduceHalves(f, indexRange{0, recordCount}, runtime.GOMAXPROCS(0), func(r indexRange) indexRange {
				slices.SortFunc(people[r.lo:r.hi], compareNames)
				return r
			}, func(left, right indexRange) indexRange {
				mergeHalves(people[left.lo:right.hi], buffer[left.lo:left.hi])
				return indexRange{left.lo, right.hi}
			})
			return 0
		},
		task: func(*pool.Worker) uint64 {
			par.SortByKey(people, func(p person) string { return p.name })
			return 0
		},
		// The order of records with equal names does not change the digest.
		computeDigest: func() (digest uint64) {
			for index, p := range people {
				nameHash := hashString(p.name)
				digest += protocol.Mix(nameHash+uint64(index)) + protocol.Mix(nameHash^p.id+p.age+p.balance)
			}
			return digest
		},
	}).computeExpected()
}

// mergeHalves merges the first len(buffer) of people with the rest. Both parts are sorted.
func mergeHalves(people, buffer []person) {
	left, right := buffer[:copy(buffer, people)], people[len(buffer):]
	for index := 0; len(left) > 0; index++ {
		if len(right) > 0 && right[0].name < left[0].name {
			people[index], right = right[0], right[1:]
		} else {
			people[index], left = left[0], left[1:]
		}
	}
}
