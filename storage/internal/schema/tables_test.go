package schema

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func idsOf(tables []*Table) string {
	ids := ""
	for _, table := range tables {
		ids += string(table.ID)
	}
	return ids
}

func TestNoTwoTablesShareAnID(t *testing.T) {
	seen := map[byte]bool{}
	for _, table := range declared {
		assert.False(t, seen[byte(table.ID)], "table %c", table.ID)
		seen[byte(table.ID)] = true
	}
}

func TestANewTableIsInBackupsUnlessItSaysWhyNot(t *testing.T) {
	before := declared
	t.Cleanup(func() { declared = before })
	declare(Table{ID: '1'})
	declare(Table{ID: '2', NotInBackupBecause: "it expires"})
	declare(Table{ID: '3', Scope: SystemScope})

	assert.Regexp(t, "^[a-z]+1$", idsOf(BackedUpTablesOf("a-cluster")))
	assert.Regexp(t, "^[a-z]+12$", idsOf(TablesOf("a-cluster")))
	assert.Regexp(t, "^[a-z]+3$", idsOf(BackedUpTablesOf(SystemSpace)))
}
