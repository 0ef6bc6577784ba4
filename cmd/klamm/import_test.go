package main

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/klamm/klamm/broker"
)

func TestImportNamesWhatItLeftAsPlainText(t *testing.T) {
	t.Parallel()
	var out bytes.Buffer
	printImported(&out, broker.Imported{ClusterID: "\x1b[2J", NodeID: 7, LeftBehind: []string{"directory \x1b[2J"}, Warnings: []string{"old\x1b[2J"}}, "data")
	assert.NotContains(t, out.String(), "\x1b")
	assert.Contains(t, out.String(), "left behind: directory ")
	assert.Contains(t, out.String(), "--override node.id=7")
}

func TestImportShowsEachStep(t *testing.T) {
	t.Parallel()
	var out bytes.Buffer
	show := importProgress(&out)
	show(broker.ImportProgress{Step: "copying", Partition: "t-0", DoneBytes: 1e6, TotalBytes: 2e6})
	show(broker.ImportProgress{Step: "checking", Partition: "t-0", TotalBytes: 2e6})
	assert.Equal(t, "copying t-0: 1.0 of 2.0 MB done\nchecking t-0: 0.0 of 2.0 MB done\n", out.String())
}
