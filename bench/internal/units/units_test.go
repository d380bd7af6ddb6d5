package units

import "testing"

func TestTime(t *testing.T) {
	for ns, expected := range map[float64]string{0: "0.00 ns", 12.34: "12.3 ns", 999.4: "999 ns", 999.6: "1.00 µs", 9_996_000: "10.0 ms", 4e12: "4000 s"} {
		if actual := Time(ns); actual != expected {
			t.Errorf("Time(%v) = %q, expected %q", ns, actual, expected)
		}
	}
}

func TestMedian(t *testing.T) {
	for expected, xs := range map[float64][]float64{7: {7}, 2: {9, 1, 2}, 3: {4, 1, 9, 2}} {
		if actual := Median(xs); actual != expected {
			t.Errorf("Median(%v) = %v, expected %v", xs, actual, expected)
		}
	}
}
