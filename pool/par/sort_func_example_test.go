package par_test

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"github.com/forkjoin/forkjoin/pool/par"
)

func ExampleSortFunc() {
	names := []string{"pear", "Fig", "apple", "Quince"}
	par.SortFunc(names, func(a, b string) int {
		return strings.Compare(strings.ToLower(a), strings.ToLower(b))
	})
	fmt.Println(names)
	// Output: [apple Fig pear Quince]
}

func ExampleSortStableFunc() {
	words := []string{"three", "one", "four", "two", "five"}
	par.SortStableFunc(words, func(a, b string) int { return cmp.Compare(len(a), len(b)) })
	fmt.Println(words)
	// Output: [one two four five three]
}

func ExampleSortByKey() {
	type reading struct {
		sensor  string
		celsius float64
	}
	readings := []reading{{"roof", 21.5}, {"cellar", -3}, {"shed", math.NaN()}, {"hall", 21.5}}
	par.SortByKey(readings, func(r reading) float64 { return r.celsius })
	fmt.Println(readings)
	// Output: [{shed NaN} {cellar -3} {roof 21.5} {hall 21.5}]
}

func ExampleSortByKey_stringKeys() {
	type user struct {
		name string
		id   int
	}
	users := []user{{"grace", 1}, {"ada", 2}, {"grace", 3}, {"alan", 4}}
	par.SortByKey(users, func(u user) string { return u.name })
	fmt.Println(users)
	// Output: [{ada 2} {alan 4} {grace 1} {grace 3}]
}
