package plan

import (
	"fmt"
	"io"
	"text/tabwriter"

	"github.com/bootstore/bootstore/internal/visible"
)

// etcdLimit is etcd's default limit on the size of one object.
const etcdLimit = 1536 << 10

// PrintTable prints a row for each plan, and then their notes.
func PrintTable(out io.Writer, plans []Worker) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "WORKER\tSELECTED\tPOOLS\tTO PUSH\tSIZE (OF LIMIT)\tAFTER\t"+
		"NEW SECRETS\tSAVED IN MACHINE CLASSES\tSAVED IN ALL")
	for _, p := range plans {
		savedInAll := p.Bytes - p.BytesAfter - p.NewSecretBytes + p.MachineClassBytesSaved
		fmt.Fprintf(table, "%s/%s\t%t\t%d\t%d\t%s\t%s\t%s\t%s\t%s\n",
			p.Namespace, p.Worker, p.Selected, p.Pools, p.Changed, kibOfLimit(p.Bytes), kibOfLimit(p.BytesAfter),
			kib(p.NewSecretBytes), kib(p.MachineClassBytesSaved), kib(savedInAll))
	}
	for _, p := range plans {
		for _, note := range p.Notes {
			fmt.Fprintf(table, "%s/%s: %s\n", p.Namespace, p.Worker, visible.Line(note))
		}
	}
	return table.Flush()
}

func kib(size int) string { return fmt.Sprintf("%.0f KiB", float64(size)/1024) }

func kibOfLimit(size int) string { return fmt.Sprintf("%s (%d%%)", kib(size), 100*size/etcdLimit) }
