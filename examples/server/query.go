package main

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
)

// parseQuery returns the view that a query asks for, and how long it may take.
func parseQuery(raw string, maxTimeout time.Duration) (v view, timeout time.Duration, err error) {
	q, err := url.ParseQuery(raw)
	if err != nil {
		return v, 0, err
	}
	v, timeout = view{x: -0.5, width: 3, size: 512, iterations: 500}, maxTimeout
	float := func(s string) (float64, error) { return strconv.ParseFloat(s, 64) }
	err = errors.Join(
		parseParameter(q, "x", &v.x, float, -4, 4),
		parseParameter(q, "y", &v.y, float, -4, 4),
		parseParameter(q, "width", &v.width, float, 1e-12, 8),
		parseParameter(q, "size", &v.size, strconv.Atoi, 1, 2048),
		parseParameter(q, "iterations", &v.iterations, strconv.Atoi, 1, 100_000),
		parseParameter(q, "timeout", &timeout, time.ParseDuration, min(time.Millisecond, maxTimeout), maxTimeout),
	)
	if len(q) > 0 {
		err = errors.Join(err, fmt.Errorf("%q is unknown, expected x, y, width, size, iterations or timeout", slices.Min(slices.Collect(maps.Keys(q)))))
	}
	return v, timeout, err
}

// parseParameter moves the parameter called name, if there is one, from q to *to.
func parseParameter[T int | float64 | time.Duration](q url.Values, name string, to *T, parse func(string) (T, error), lo, hi T) error {
	if !q.Has(name) {
		return nil
	}
	text := q.Get(name)
	q.Del(name)
	if value, err := parse(strings.TrimSpace(text)); err == nil && lo <= value && value <= hi {
		*to = value
		return nil
	}
	return fmt.Errorf("%s is %q, expected %v to %v", name, text, lo, hi)
}
