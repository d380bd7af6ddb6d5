package par_test

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/forkjoin/forkjoin/pool/par"
)

func ExampleFold() {
	pixels := []byte{0, 255, 0, 17, 255, 0}
	histogram := par.Fold(len(pixels),
		func() *[256]int { return new([256]int) },
		func(counts *[256]int, lo, hi int) *[256]int {
			for _, value := range pixels[lo:hi] {
				counts[value]++
			}
			return counts
		},
		func(a, b *[256]int) *[256]int {
			for value, count := range b {
				a[value] += count
			}
			return a
		})
	fmt.Println(histogram[0], histogram[17], histogram[255])
	// Output: 3 1 2
}

func ExampleFoldErr() {
	fields := strings.Fields("12 30 x 7")
	sum, err := par.FoldErr(context.Background(), len(fields),
		func() int { return 0 },
		func(sum, lo, hi int) (int, error) {
			for _, field := range fields[lo:hi] {
				value, err := strconv.Atoi(field)
				if err != nil {
					return 0, err
				}
				sum += value
			}
			return sum, nil
		},
		func(a, b int) int { return a + b })
	fmt.Println(sum, err)
	// Output: 0 strconv.Atoi: parsing "x": invalid syntax
}

func ExampleAppendRange() {
	children := [][]int{0: {1, 2}, 1: {3}, 2: {4, 5}, 3: nil, 4: {6}, 5: nil, 6: nil}
	level, next := []int{0}, []int(nil)
	for len(level) > 0 {
		fmt.Println(level)
		next = par.AppendRange(next[:0], len(level), func(out []int, lo, hi int) []int {
			for _, node := range level[lo:hi] {
				out = append(out, children[node]...)
			}
			return out
		})
		level, next = next, level
	}
	// Output:
	// [0]
	// [1 2]
	// [3 4 5]
	// [6]
}

func ExampleConcurrency() {
	fetchLength := func(url string) int {
		time.Sleep(10 * time.Millisecond) // the server's latency
		return len(url)
	}
	urls := []string{"/", "/index.html", "/robots.txt", "/a"}
	fmt.Println(par.Map(urls, fetchLength, par.Concurrency(32)))
	// Output: [1 11 11 2]
}
