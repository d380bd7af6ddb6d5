package main

import (
	"fmt"
	"html"
	"math"
	"slices"

	"github.com/forkjoin/forkjoin/bench/internal/units"
)

// drawChart draws each ratio as a bar from 1x on a logarithmic axis, with its range and target.
func drawChart(results []result) []byte {
	const width, left, right, top, rowHeight = 840, 150, 230, 64, 24
	results = slices.DeleteFunc(slices.Clone(results), func(o result) bool { return len(o.ratios) == 0 })
	lo, hi := -1.0, 2.0 // powers of two
	for _, o := range results {
		lo = min(lo, math.Floor(math.Log2(slices.Min(o.ratios))))
		hi = max(hi, math.Ceil(math.Log2(slices.Max(o.ratios))))
	}
	x := func(ratio float64) float64 { return left + (math.Log2(ratio)-lo)/(hi-lo)*(width-left-right) }
	bottom := top + rowHeight*len(results)

	var svg []byte
	add := func(format string, args ...any) { svg = fmt.Appendf(svg, format+"\n", args...) }
	add(`<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %d" font-family="sans-serif" font-size="13">`, width, bottom+30)
	add(`<rect width="100%%" height="100%%" fill="white"/>`)
	add(`<text x="12" y="24" font-size="16" font-weight="bold">Speed against the best peer (higher is better)</text>`)
	add(`<text x="12" y="44" fill="#555">Blue meets its target (◆), orange misses it. The thin line is the range over the rounds.</text>`)
	for power := lo; power <= hi; power++ {
		tick := math.Exp2(power)
		add(`<path d="M%.1f %dV%d" stroke="#ccc"/>`, x(tick), top-4, bottom)
		add(`<text x="%.1f" y="%d" text-anchor="middle">%gx</text>`, x(tick), bottom+18, tick)
	}
	for i, o := range results {
		y, ratio, colour := top+i*rowHeight+rowHeight/2, units.Median(o.ratios), "#e69f00"
		if o.isTargetMet() {
			colour = "#56a0d9"
		}
		add(`<text x="%d" y="%d" text-anchor="end">%s</text>`, left-10, y+4, html.EscapeString(o.name))
		add(`<path d="M%.1f %dH%.1f" stroke="%s" stroke-width="16"/>`, x(1), y, x(ratio), colour)
		add(`<path d="M%.1f %dH%.1f" stroke="black"/>`, x(slices.Min(o.ratios)), y, x(slices.Max(o.ratios)))
		add(`<path d="M%.1f %dl5 5l-5 5l-5-5z"/>`, x(o.target), y-5)
		add(`<text x="%d" y="%d">%sx %s</text>`, width-right+14, y+4, units.Number(ratio), html.EscapeString(o.best.String()))
	}
	add(`</svg>`)
	return svg
}
