package powercut

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// repeats is how often each step comes between two cuts. A segment's first write is
// synced in place, and only the later ones go through the journal.
const repeats = 3

// steps each end with an acknowledgement. The first makes the topic that the next two need.
var steps = []struct {
	name string
	take func(*clients)
}{
	{"kcat's records", (*clients).produceWithKcat},
	{"kcat's commit", (*clients).consumeWithKcat},
	{"offset commits", (*clients).commitOffsets},
	{"a transaction", (*clients).transact},
	{"share acknowledgements", (*clients).acceptJobs},
}

// Each step is once the last before a cut, so that no later sync can cover for it.
// After a cut, the work goes on with the copies.
func TestCopyOfTheDiskHasAllThatWasAcknowledged(t *testing.T) {
	for _, layout := range layouts {
		t.Run(layout.name, func(t *testing.T) {
			cluster, acknowledged := layout.prepare(t), &state{Offsets: map[string]int64{}}
			cluster.start()
			c := newClients(t, cluster, acknowledged)
			for _, last := range steps {
				for range repeats {
					for _, step := range steps {
						step.take(c)
					}
				}
				last.take(c)
				cluster.cutPower(t)
				c.abandon()
				for _, dir := range cluster.logDirs {
					journals, _ := filepath.Glob(filepath.Join(dir, "klamm-journal*")) // the pattern is sound
					require.NotEmpty(t, journals, "the journal of %s was not in use", dir)
				}

				cluster.start()
				c = newClients(t, cluster, acknowledged)
				c.awaitInSync()
				found := state{c.foundLines(linesTopic), c.foundPayments(), c.foundOffsets(), c.foundAccepted()}
				require.Len(t, found.Lines, len(acknowledged.Lines), "after %s", last.name)
				require.Equal(t, *acknowledged, found, "after %s", last.name)
				t.Logf("cut after %s: kept %d records, %d records of transactions, the offsets of %d groups and %d accepted records",
					last.name, len(found.Lines), len(found.Payments), len(found.Offsets), found.Accepted)
			}
		})
	}
}

// This is the control: it shows that a copy lacks what was not synced.
func TestCopyOfTheDiskLacksWhatWasNotSynced(t *testing.T) {
	for _, layout := range layouts {
		t.Run(layout.name, func(t *testing.T) {
			cluster, acknowledged := layout.prepare(t, "--override", "klamm.sync.acks=false"), &state{Offsets: map[string]int64{}}
			cluster.start()
			c := newClients(t, cluster, acknowledged)
			for range repeats {
				c.produceWithKcat()
				c.commitOffsets()
			}
			cluster.cutPower(t)
			c.abandon()

			cluster.start()
			c = newClients(t, cluster, acknowledged)
			c.awaitInSync()
			lines, offsets := c.foundLines(linesTopic), c.foundOffsets()
			t.Logf("kept %d of %d records, and an offset of %d of %d groups", len(lines), len(acknowledged.Lines), len(offsets), committers)
			require.Less(t, len(lines), len(acknowledged.Lines))
			require.NotEqual(t, acknowledged.Offsets, offsets)
		})
	}
}
