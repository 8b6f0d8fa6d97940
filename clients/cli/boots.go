package cli

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/bootstore/bootstore/clients/client"
	bootstorev1 "github.com/bootstore/bootstore/gen/bootstore/v1"
	"github.com/bootstore/bootstore/internal/visible"
)

func (l Local) boots() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "boots [POOL]",
		Short: "List how the boots of a pool ended, or those of all pools",
		Args:  argsBetween(0, 1),
		Long: "List how the boots of a pool ended, or those of all pools, the latest report first. " +
			"A failed boot's output is below its line, if the pool keeps that.\n\n" +
			"With --follow the latest report comes last, and -o json prints one boot on each line.",
	}
	follow := cmd.Flags().BoolP("follow", "f", false, "go on to print new reports")
	onlyFailed := cmd.Flags().Bool("failed", false, "show only the boots that failed")
	limit := cmd.Flags().Uint16("limit", 1000, "how many of the latest boots to list; 0 for all")
	return l.command(cmd, onePool, func(s *session) error {
		query := client.BootQuery{Cluster: s.cluster, Limit: int(*limit)}
		if len(s.args) == 1 {
			query.Pool = s.poolName()
		}
		if *onlyFailed {
			query.State = bootstorev1.BootState_BOOT_STATE_FAILED
		}
		if *follow {
			return s.followBoots(query)
		}
		boots, err := s.Boots(s.ctx, query)
		if err != nil {
			return err
		}
		if query.Limit > 0 && len(boots) == query.Limit {
			s.note("These are the latest %d boots. For more, raise --limit.", query.Limit)
		}
		return s.printRaw(&bootstorev1.ListBootsResponse{Boots: boots}, new(bootTable).render(boots))
	})
}

func (s *session) followBoots(query client.BootQuery) error {
	// FollowBoots would wait in silence for a server that is not there.
	if _, err := s.getCluster(); err != nil {
		return err
	}
	var table bootTable
	for boots, err := range s.FollowBoots(s.ctx, query) {
		if s.ctx.Err() != nil {
			return nil // An interrupt is the normal way to end.
		}
		if err != nil {
			return err
		}
		if err := s.printNewBoots(&table, boots); err != nil {
			return err
		}
	}
	return nil
}

func (s *session) printNewBoots(table *bootTable, boots []*bootstorev1.Boot) error {
	if !s.json {
		return s.write(table.render(boots))
	}
	for _, boot := range boots {
		if err := s.printJSON(boot, false); err != nil {
			return err
		}
	}
	return nil
}

var bootHeader = []string{"POOL", "MACHINE", "REVISION", "STATE", "EXIT", "STARTED", "ENDED"}

// bootTable renders boots in batches. Unlike a tabwriter, it keeps its columns across batches and outputs.
type bootTable struct {
	// widths is nil until the header is rendered.
	widths []int
}

func (t *bootTable) render(boots []*bootstorev1.Boot) []byte {
	needsHeader := t.widths == nil
	if needsHeader {
		// These leave room for the usual values of later batches.
		t.widths = []int{len("POOL"), 16, len("REVISION"), len("succeeded"), len("EXIT"), len("2006-01-02T15:04:05Z"), 0}
	}
	lines := make([][]string, len(boots))
	for i, boot := range boots {
		lines[i] = bootCells(boot)
		for column, cell := range lines[i] {
			t.widths[column] = max(t.widths[column], utf8.RuneCountInString(cell))
		}
	}
	var text []byte
	if needsHeader {
		text = t.appendLine(text, bootHeader)
	}
	for i, boot := range boots {
		text = t.appendLine(text, lines[i])
		for line := range strings.Lines(strings.ReplaceAll(boot.GetOutput(), "\r\n", "\n")) {
			text = fmt.Appendf(text, "  | %s\n", visible.Line(strings.TrimSuffix(line, "\n")))
		}
	}
	return text
}

func (t *bootTable) appendLine(text []byte, cells []string) []byte {
	last := len(cells) - 1
	for column, cell := range cells[:last] {
		text = fmt.Appendf(text, "%-*s  ", t.widths[column], cell)
	}
	return fmt.Appendln(text, cells[last])
}

func bootCells(boot *bootstorev1.Boot) []string {
	machine := formatCell(boot.GetMachine())
	// Without quotes, such a name could pass for several columns.
	if strings.ContainsAny(boot.GetMachine(), ` "`) {
		machine = strconv.Quote(boot.GetMachine())
	}
	revision := "-"
	if boot.GetRevision() != 0 {
		revision = formatCell(boot.GetRevision())
	}
	exitStatus := "-"
	if boot.GetState() != bootstorev1.BootState_BOOT_STATE_STARTED {
		exitStatus = formatCell(boot.GetExitStatus())
	}
	return []string{
		formatCell(boot.GetPool()), machine, revision, enumWord(boot.GetState()), exitStatus,
		formatCell(boot.GetStartTime()), formatCell(boot.GetEndTime()),
	}
}
