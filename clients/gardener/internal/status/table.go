package status

import (
	"cmp"
	"fmt"
	"io"
	"text/tabwriter"

	"github.com/bootstore/bootstore/clients/gardener/internal/kube"
	"github.com/bootstore/bootstore/internal/visible"
)

// PrintTable prints a row for each Worker, and then what waits and why. Any writer of a cluster can set a pool's wait
// reason, so such texts are escaped.
func PrintTable(out io.Writer, seed Seed) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "WORKER\tMODE\tDELIVERED\tHOTFIXES\tSHOOT")
	for _, w := range seed.Workers {
		fmt.Fprintf(table, "%s/%s\t%s\t%d of %d\t%d\t%s\n",
			w.Namespace, w.Worker, w.Mode, w.Delivered, w.Pools, w.Hotfixes, visible.Line(cmp.Or(w.Unsettled, "settled")))
	}
	for _, w := range seed.Workers {
		if len(w.Waiting) > 0 {
			fmt.Fprintf(table, "%s/%s: %s\n", w.Namespace, w.Worker, visible.Line(kube.Summarize(w.Waiting)))
		}
	}
	if seed.Paused {
		fmt.Fprintln(table, "Changes to all Workers are paused.")
	}
	return table.Flush()
}
