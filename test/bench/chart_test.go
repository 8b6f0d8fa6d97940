package bench_test

import (
	"fmt"
	"math"
	"os"

	"github.com/bootstore/bootstore/test/rig"
)

// bar is one row of the chart: bootstore's ratios to a peer, on the embedded store and on Redis.
type bar struct {
	label  string
	target float64
	ratios [2]float64
}

var bars []bar

// addBar draws the chart of all rows so far into .tools/performance.svg.
func addBar(row bar) {
	bars = append(bars, row)
	const left, top, rowHeight = 330, 50, 34
	x := func(ratio float64) float64 { return left + 52*math.Log2(max(ratio, 0.5)/0.5) }
	bottom, colours := top+rowHeight*len(bars), [2]string{"#1f6feb", "#d97706"}
	svg := fmt.Appendf(nil, `<svg xmlns="http://www.w3.org/2000/svg" width="820" height="%d" font-family="sans-serif" font-size="12">
<rect width="100%%" height="100%%" fill="white"/>
<text x="10" y="20">Times the peer's speed: <tspan fill="%s">■ embedded</tspan> <tspan fill="%s">■ Redis</tspan> | target</text>
`, bottom+10, colours[0], colours[1])
	for _, tick := range []float64{0.5, 1, 2, 5, 10, 25, 100} {
		svg = fmt.Appendf(svg, `<path d="M%.0[1]f %[2]dV%[3]d" stroke="#ddd"/><text x="%.0[1]f" y="%[4]d" text-anchor="middle">%[5]gx</text>`+"\n", x(tick), top, bottom, top-6, tick)
	}
	for i, row := range bars {
		y := top + rowHeight*i
		svg = fmt.Appendf(svg, `<text x="%d" y="%d" text-anchor="end">%s</text>`, left-8, y+20, row.label)
		for j, ratio := range row.ratios {
			svg = fmt.Appendf(svg, `<rect x="%d" y="%d" width="%.0f" height="11" fill="%s"/><text x="%.0f" y="%d" font-size="10">%.1fx</text>`,
				left, y+5+12*j, x(ratio)-left, colours[j], max(x(ratio), x(row.target))+5, y+14+12*j, ratio)
		}
		svg = fmt.Appendf(svg, `<path d="M%.0f %dv29" stroke="black" stroke-width="2"/>`+"\n", x(row.target), y+2)
	}
	if err := os.WriteFile(rig.Path(".tools", "performance.svg"), append(svg, "</svg>\n"...), 0o600); err != nil {
		fmt.Println(err)
	}
}
