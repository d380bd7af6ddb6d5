package main

import (
	"slices"
	"strings"
	"testing"

	"github.com/forkjoin/forkjoin/bench/internal/cli"
)

func TestEveryCombinationAgreesWithItsSerialForm(t *testing.T) {
	const size = 150
	for shapeName, shape := range shapes {
		keys := makeKeys(shape, size)[:2*size]
		for typeName, makeSamplers := range elementTypes {
			for function, sample := range makeSamplers(keys, size) {
				if _, _, err := sample(); err != nil || !slices.Contains(functionNames, function) {
					t.Errorf("%s of %s %s: error %v, expected none and a listed function", function, shapeName, typeName, err)
				}
			}
		}
	}
}

func TestSamplerDetectsAWrongResult(t *testing.T) {
	inputs := convertKeys([]uint64{2, 1}, 2, func(key uint64) uint64 { return key })
	if _, _, err := inputs.makeSampler(func([]uint64) {}, slices.Sort)(); err == nil {
		t.Error("no error for an unsorted result")
	}
}

func TestMeasureResamplesASlowResult(t *testing.T) {
	times := []float64{9000, 8000, 1100, 500}
	var r result
	err := r.measure(func() (parallel, serial float64, err error) {
		parallel, times = times[0], times[1:]
		return parallel, 1000, nil
	}, 0)
	if err != nil || r.parallel != 1100 || r.serial != 1000 {
		t.Errorf("result %+v and error %v, expected the first sample within the limit", r, err)
	}
}

func TestReportListsTheWorstFirst(t *testing.T) {
	var output strings.Builder
	err := writeReport(&output, []result{
		{"sort", "int8", "few", 10, 260, 10},
		{"sort", "int8", "equal", 10, 100, 10},
		{"scan", "int64", "random", 1000, 2250, 1000},
	}, 2)
	expected := "function type shape size par serial ratio scan int64 random 1000 2.25 µs 1.00 µs 2.00 " +
		"sort int8 few 10 260 ns 10.0 ns 1.00 3 combinations"
	if actual := strings.Join(strings.Fields(output.String()), " "); actual != expected {
		t.Errorf("report %q, expected %q", actual, expected)
	}
	if err == nil || !strings.HasPrefix(err.Error(), "1 of 3 ") {
		t.Errorf("error %v, expected one slow result of 3", err)
	}
}

func TestBadFlags(t *testing.T) {
	for _, args := range [][]string{
		{"-sizes", "0"}, {"-sizes", "ten"}, {"-sizes", ","}, {"-rows", "-1"}, {"-shapes", "spiral"},
		{"-sizes", "1", "-functions", "scan", "-types", "string"},
	} {
		var output strings.Builder
		status := cli.Command(runSweep).Run(t.Context(), "sweep", args, &output, &output)
		if status != 2 || !strings.Contains(output.String(), args[len(args)-1]) {
			t.Errorf("%q: status %d and output %q, expected 2 and the bad value", args, status, output.String())
		}
	}
}
