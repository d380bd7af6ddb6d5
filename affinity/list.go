package affinity

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// Parse reads a CPU list as taskset -c takes it: ids and ranges separated by
// commas, as in "0-3,8". A range may have a stride: "0-15:2" is the even CPUs
// below 16. Space around a number is ignored, and a blank list is the empty set.
func Parse(list string) (Set, error) {
	if strings.TrimSpace(list) == "" {
		return Set{}, nil
	}
	var b bitmap
	for item := range strings.SplitSeq(list, ",") {
		first, last, stride, err := parseRange(item)
		if err != nil {
			return Set{}, fmt.Errorf(`affinity: bad CPU list %.80q: %w (expected a list such as "0-3,8" or "0-15:2")`, list, err)
		}
		for cpu := first; cpu <= last; cpu += stride {
			b.add(cpu)
		}
	}
	return b.set(), nil
}

// parseRange reads "N", "N-M" or "N-M:S".
func parseRange(item string) (first, last, stride int, err error) {
	from, rest, isRange := strings.Cut(item, "-")
	if !isRange || strings.TrimSpace(from) == "" { // the latter is a negative id
		first, err = parseNumber(item)
		return first, first, 1, err
	}
	to, step, hasStride := strings.Cut(rest, ":")
	if !hasStride {
		step = "1"
	}
	if first, err = parseNumber(from); err != nil {
		return 0, 0, 0, err
	}
	if last, err = parseNumber(to); err != nil {
		return 0, 0, 0, err
	}
	if stride, err = parseNumber(step); err != nil {
		return 0, 0, 0, err
	}
	if last < first {
		return 0, 0, 0, fmt.Errorf("range %d-%d runs backwards", first, last)
	}
	if stride == 0 {
		return 0, 0, 0, errors.New("a stride must be at least 1")
	}
	return first, last, stride, nil
}

func parseNumber(s string) (int, error) {
	s = strings.TrimSpace(s)
	n, err := strconv.ParseUint(s, 10, 32)
	if err != nil || n > MaxCPU {
		return 0, fmt.Errorf("%.40q is not a number from 0 to %d", s, MaxCPU)
	}
	return int(n), nil
}

// String returns s as a list that [Parse] and taskset -c accept, such as
// "0-3,8". The empty set gives "".
func (s Set) String() string {
	var b []byte
	for cpu := range s.All() {
		switch {
		case !s.Contains(cpu - 1):
			b = strconv.AppendInt(append(b, ','), int64(cpu), 10)
		case !s.Contains(cpu + 1):
			b = strconv.AppendInt(append(b, '-'), int64(cpu), 10)
		}
	}
	return strings.TrimPrefix(string(b), ",")
}

// MarshalText returns the list that [Set.String] does.
func (s Set) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText replaces s with the list that [Parse] reads from text.
// After an error s is unchanged.
func (s *Set) UnmarshalText(text []byte) error {
	parsed, err := Parse(string(text))
	if err != nil {
		return err
	}
	*s = parsed
	return nil
}
