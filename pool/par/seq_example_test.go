package par_test

import (
	"bufio"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/forkjoin/forkjoin/pool/par"
)

func ExampleMapSeq() {
	fields := par.ToSeq2(strings.FieldsSeq("10 20 thirty 40"))
	parse := func(_ context.Context, field string) (int, error) { return strconv.Atoi(field) }
	for number, err := range par.MapSeq(context.Background(), fields, parse) {
		fmt.Println(number, err)
	}
	// Output:
	// 10 <nil>
	// 20 <nil>
	// 0 strconv.Atoi: parsing "thirty": invalid syntax
}

func ExampleForSeqErr() {
	scanner := bufio.NewScanner(strings.NewReader("3\n4\n5\n"))
	lines := func(yield func(string, error) bool) {
		for scanner.Scan() {
			if !yield(scanner.Text(), nil) {
				return
			}
		}
		if err := scanner.Err(); err != nil {
			yield("", err)
		}
	}
	var total atomic.Int64
	err := par.ForSeqErr(context.Background(), lines, func(_ context.Context, line string) error {
		number, err := strconv.ParseInt(line, 10, 64)
		total.Add(number)
		return err
	}, par.Concurrency(8))
	fmt.Println(total.Load(), err)
	// Output: 12 <nil>
}

func ExampleFoldSeq() {
	lines := par.ToSeq2(strings.Lines("to be or\nnot to be\n"))
	wordCounts, err := par.FoldSeq(context.Background(), lines,
		func() map[string]int { return map[string]int{} },
		func(counts map[string]int, line string) (map[string]int, error) {
			for word := range strings.FieldsSeq(line) {
				counts[word]++
			}
			return counts, nil
		},
		func(a, b map[string]int) map[string]int {
			for word, count := range b {
				a[word] += count
			}
			return a
		})
	fmt.Println(wordCounts, err)
	// Output: map[be:2 not:1 or:1 to:2] <nil>
}

func ExampleToSeq2() {
	for name, err := range par.ToSeq2(slices.Values([]string{"a.txt", "b.txt"})) {
		fmt.Println(name, err)
	}
	// Output:
	// a.txt <nil>
	// b.txt <nil>
}
