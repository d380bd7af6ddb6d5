package par_test

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/forkjoin/forkjoin/pool/par"
)

func ExampleStream() {
	type order struct {
		cents  int
		isPaid bool
	}
	orders := []order{{1250, true}, {400, false}, {99, true}}
	paid := par.FromSlice(orders).Filter(func(o order) bool { return o.isPaid })
	fmt.Println(paid.Count(), paid.SumBy(func(o order) int { return o.cents }))
	// Output: 2 1349
}

func ExampleFromSlice() {
	fmt.Println(par.FromSlice([]string{"fork", "join"}).Map(strings.ToUpper).Collect())
	// Output: [FORK JOIN]
}

func ExampleFromRange() {
	years, cents := []int{2025, 2026, 2026}, []int{100, 20, 3}
	recentRows := par.FromRange(len(years)).Filter(func(row int) bool { return years[row] == 2026 })
	fmt.Println(recentRows.SumBy(func(row int) int { return cents[row] }))
	// Output: 23
}

func ExampleStream_Map() {
	fmt.Printf("%q\n", par.FromRange(3).Map(strconv.Itoa).Collect())
	// Output: ["0" "1" "2"]
}

func ExampleStream_Filter() {
	fmt.Println(par.FromRange(10).Filter(func(i int) bool { return i%3 == 0 }).Collect())
	// Output: [0 3 6 9]
}

func ExampleStream_FlatMap() {
	words := par.FromSlice([]string{"to be", "", "or not"}).FlatMap(func(out []string, line string) []string {
		return slices.AppendSeq(out, strings.FieldsSeq(line))
	})
	fmt.Printf("%q\n", words.Collect())
	// Output: ["to" "be" "or" "not"]
}

func ExampleStream_Collect() {
	fmt.Println(par.FromRange(4).Map(func(i int) int { return i * i }).Collect())
	// Output: [0 1 4 9]
}

func ExampleStream_ForEach() {
	var byteCount atomic.Int64
	par.FromSlice([]string{"fork", "join"}).ForEach(func(s string) { byteCount.Add(int64(len(s))) })
	fmt.Println(byteCount.Load())
	// Output: 8
}

func ExampleStream_Count() {
	fmt.Println(par.FromRange(1000).Filter(func(i int) bool { return i%7 == 0 }).Count())
	// Output: 143
}

func ExampleStream_FindFirst() {
	squares := par.FromRange(40_000).Map(func(i int) int { return i * i })
	fmt.Println(squares.Filter(func(square int) bool { return square%1_000_000 == 269_696 }).FindFirst())
	// Output: 638269696 true
}

func ExampleStream_Reduce() {
	fmt.Println(par.FromRange(10).Map(strconv.Itoa).Reduce("", func(a, b string) string { return a + b }))
	// Output: 0123456789
}

func ExampleStream_SumBy() {
	fmt.Println(par.FromRange(3).SumBy(func(i int) float64 { return float64(i) / 2 }))
	// Output: 1.5
}

func ExampleStream_SmallestK() {
	words := par.FromSlice(strings.Fields("one three five seven two"))
	fmt.Println(words.SmallestK(3, func(a, b string) int { return cmp.Compare(len(b), len(a)) }))
	// Output: [three seven five]
}

func ExampleStream_DistinctBy() {
	fmt.Println(par.FromSlice(strings.Fields("To be or not to BE")).DistinctBy(strings.ToLower))
	// Output: [To be or not]
}

func ExampleStream_ReduceBy() {
	words, counts := par.FromSlice(strings.Fields("to be or not to be")).ReduceBy(
		func(word string) (string, int) { return word, 1 },
		func(a, b int) int { return a + b })
	for i, word := range words {
		fmt.Println(word, counts[i])
	}
	// Unordered output:
	// to 2
	// be 2
	// or 1
	// not 1
}

func ExampleStream_FoldErr() {
	_, err := par.FromSlice([]string{"1", "two", "3"}).FoldErr(context.Background(),
		func() int { return 0 },
		func(sum int, field string) (int, error) {
			value, err := strconv.Atoi(field)
			return sum + value, err
		},
		func(a, b int) int { return a + b })
	fmt.Println(err)
	// Output: strconv.Atoi: parsing "two": invalid syntax
}

func ExamplePrefixSum() {
	ends := []int{3, 1, 4, 1}
	par.PrefixSum(ends)
	fmt.Println(ends)
	// Output: [3 4 8 9]
}
