package faults

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/compat-tests/internal/rig"
	"github.com/klamm/klamm/internal/testkit/history"
)

// planted is a bug made by replacing some text of the broker's source, the fault
// that brings it out, and the anomaly that it must show as.
type planted struct {
	name, file, sound, broken string
	fault                     fault
	anomaly                   string
	unreplicated              bool
}

var plantedBugs = []planted{{
	name: "acknowledging-before-replication", file: "broker/internal/replica/commit.go",
	sound: "case p.highWatermark < written.EndOffset:", broken: "case false:",
	fault: fault{"depose", (*nemesis).depose}, anomaly: "lost-write",
}, {
	// A follower's copy would hide this one.
	name: "acknowledging-before-the-leaders-sync", file: "broker/internal/replica/commit.go",
	sound: "p.leader.Synced(log.QueueSync(endOffset), now)", broken: "p.leader.Synced(max(log.QueueSync(endOffset), endOffset), now)",
	fault: fault{"cut-all", (*nemesis).cutAll}, anomaly: "lost-write", unreplicated: true,
}, {
	name: "acknowledging-before-a-followers-sync", file: "broker/internal/replica/rules/follower.go",
	sound: "synced := fetch.EndOffset - fetch.Unsynced", broken: "synced := fetch.EndOffset",
	fault: fault{"cut-all-and-wipe", (*nemesis).cutAllAndWipe}, anomaly: "lost-write",
}, {
	name: "skipping-truncation", file: "broker/internal/replica/rules/divergence.go",
	sound: "return leader.Epoch < lastEpoch || leader.EndOffset < endOffset", broken: "return false",
	fault: fault{"depose", (*nemesis).depose}, anomaly: "divergent-replicas",
}, {
	name: "forgetting-producer-state", file: "storage/epochs.go",
	sound: "l.state.Epochs.Begin(leaderEpoch, l.end())", broken: "l.state.Epochs.Begin(leaderEpoch, l.end()); l.state.Producers.Expire(l.saved.SavedAt.AddDate(3000, 0, 0))",
	fault: fault{"lose-replies-and-kill", (*nemesis).loseRepliesAndKill}, anomaly: "duplicate",
}, {
	name: "exposing-aborted-records", file: "storage/internal/segment/abort.go",
	sound: "if abort.FirstOffset < to {", broken: "if false {",
	fault: fault{"kill", (*nemesis).kill}, anomaly: "G1a",
}, {
	name: "dropping-a-tombstone-at-once", file: "storage/internal/compaction/filter.go",
	sound: "return !lapsed\n", broken: "return false\n",
	fault: fault{"kill", (*nemesis).kill}, anomaly: "lost-write",
}, {
	name: "storing-a-schema-as-decided-on-an-older-state", file: "broker/internal/registry/leader_write.go",
	sound: "decision.Decide(review, latest.State)", broken: "decision.Decide(review, decidedOn.State)",
	fault: fault{"kill", (*nemesis).kill}, anomaly: "reused-id",
}, {
	name: "listing-schemas-without-asking-the-leader", file: "broker/internal/registry/current.go",
	sound: "(state *catalog.State, err error) {", broken: "(state *catalog.State, err error) { if r.latest.Load() != nil { return r.Cached(), nil }",
	fault: fault{"depose", (*nemesis).depose}, anomaly: "lost-schema",
}}

// depose cuts a broker off until others have replaced it as leader, and written past it.
func (n *nemesis) depose() (string, func()) {
	what, heal := n.separate(n.sides())
	time.Sleep(8 * time.Second)
	return what, heal
}

// loseRepliesAndKill has clients repeat to new leaders what the old one has stored.
func (n *nemesis) loseRepliesAndKill() (string, func()) {
	victim := n.victim()
	heal := n.drop(victim.replies())
	time.Sleep(time.Second)
	victim.kill()
	heal()
	return victim.String(), victim.start
}

func TestPlantedBugsAreCaught(t *testing.T) {
	for _, bug := range plantedBugs {
		t.Run(bug.name, func(t *testing.T) {
			if !inHub() {
				rerunInHub(t, rig.BuildWith(t, rig.Edit{File: bug.file, Old: bug.sound, New: bug.broken}))
				return
			}
			result := execute(t, plan{duration: 20 * time.Second, seed: 1, faults: []fault{bug.fault}, unreplicated: bug.unreplicated, replay: "compat-tests/run faults -run " + t.Name()})
			counts := map[string]int{}
			for _, anomaly := range history.Check(result.history) {
				counts[anomaly.Kind]++
			}
			fmt.Printf("%s: %v\n", bug.name, counts)
			require.Contains(t, counts, bug.anomaly, "%s; %v", result.summary, result.err)
		})
	}
}
