// Package units formats and summarizes measurements.
package units

import (
	"slices"
	"strconv"
)

// Time formats nanoseconds with three significant digits.
func Time(ns float64) string {
	for _, unit := range []string{"ns", "µs", "ms"} {
		if ns < 999.5 {
			return Number(ns) + " " + unit
		}
		ns /= 1000
	}
	return Number(ns) + " s"
}

// Number formats x, which is not negative, with two decimals below 10, one below 100, and none above.
func Number(x float64) string {
	decimals := 0
	if x < 9.995 {
		decimals = 2
	} else if x < 99.95 {
		decimals = 1
	}
	return strconv.FormatFloat(x, 'f', decimals, 64)
}

// Median returns the middle of xs, which must not be empty.
func Median(xs []float64) float64 {
	xs = slices.Sorted(slices.Values(xs))
	return (xs[(len(xs)-1)/2] + xs[len(xs)/2]) / 2
}
