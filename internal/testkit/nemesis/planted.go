package nemesis

import "time"

// PlantedVariable names the environment variable that switches one planted bug on, by its name.
const PlantedVariable = "KLAMM_PLANTED"

// Planted is a bug made by replacing some text of the broker's source, the fault
// that brings it out, and the anomaly that it must show as. One build holds them all:
// in Broken, the word BUG stands for whether this one is switched on.
type Planted struct {
	Name, File, Sound, Broken string
	Fault                     Fault
	Anomaly                   string
	Unreplicated              bool
}

// PlantedBugs are those that every rig must find.
var PlantedBugs = []Planted{{
	Name: "acknowledging-before-replication", File: "broker/internal/replica/commit.go",
	Sound: "case p.highWatermark < written.EndOffset:", Broken: "case !BUG && p.highWatermark < written.EndOffset:",
	Fault: Fault{"depose", (*Nemesis).depose}, Anomaly: "lost-write",
}, {
	// A follower's copy would hide this one.
	Name: "acknowledging-before-the-leaders-sync", File: "broker/internal/replica/commit.go",
	Sound: "log.QueueSync(endOffset), now)", Broken: "max(log.QueueSync(endOffset), map[bool]int64{true: endOffset}[BUG]), now)",
	Fault: Fault{"cut-all", (*Nemesis).cutAll}, Anomaly: "lost-write", Unreplicated: true,
}, {
	Name: "acknowledging-before-a-followers-sync", File: "broker/internal/replica/rules/follower.go",
	Sound: "synced := fetch.EndOffset - fetch.Unsynced", Broken: "synced := fetch.EndOffset - fetch.Unsynced; if BUG { synced = fetch.EndOffset }",
	Fault: Fault{"cut-all-and-wipe", (*Nemesis).cutAllAndWipe}, Anomaly: "lost-write",
}, {
	Name: "skipping-truncation", File: "broker/internal/replica/rules/divergence.go",
	Sound: "return leader.Epoch < lastEpoch || leader.EndOffset < endOffset", Broken: "return !BUG && (leader.Epoch < lastEpoch || leader.EndOffset < endOffset)",
	Fault: Fault{"depose", (*Nemesis).depose}, Anomaly: "divergent-replicas",
}, {
	Name: "forgetting-producer-state", File: "storage/epochs.go",
	Sound:  "l.state.Epochs.Begin(leaderEpoch, l.end())",
	Broken: "l.state.Epochs.Begin(leaderEpoch, l.end()); if BUG { l.state.Producers.Expire(l.saved.SavedAt.AddDate(3000, 0, 0)) }",
	Fault:  Fault{"lose-replies-and-kill", (*Nemesis).loseRepliesAndKill}, Anomaly: "duplicate",
}, {
	Name: "exposing-aborted-records", File: "storage/internal/segment/abort.go",
	Sound: "if abort.FirstOffset < to {", Broken: "if !BUG && abort.FirstOffset < to {",
	Fault: Fault{"kill", (*Nemesis).kill}, Anomaly: "G1a",
}, {
	Name: "dropping-a-tombstone-at-once", File: "storage/internal/compaction/filter.go",
	Sound: "return !lapsed\n", Broken: "return !BUG && !lapsed\n",
	Fault: Fault{"kill", (*Nemesis).kill}, Anomaly: "lost-write",
}, {
	Name: "storing-a-schema-as-decided-on-an-older-state", File: "broker/internal/registry/leader_write.go",
	Sound: "decision.Decide(review, latest.State)", Broken: "decision.Decide(review, map[bool]*catalog.State{false: latest.State, true: decidedOn.State}[BUG])",
	Fault: Fault{"kill", (*Nemesis).kill}, Anomaly: "reused-id",
}, {
	Name: "listing-schemas-without-asking-the-leader", File: "broker/internal/registry/current.go",
	Sound: "(state *catalog.State, err error) {", Broken: "(state *catalog.State, err error) { if BUG && r.latest.Load() != nil { return r.Cached(), nil }",
	Fault: Fault{"depose", (*Nemesis).depose}, Anomaly: "lost-schema",
}}

// Against returns the plan with the fault and the layout that bring a planted bug out.
func (p Plan) Against(bug Planted) Plan {
	p.Faults, p.Unreplicated = []Fault{bug.Fault}, bug.Unreplicated
	return p
}

// depose cuts a broker off until others have replaced it as leader, and written past it.
func (n *Nemesis) depose() (string, func()) {
	what, heal := n.separate(n.sides())
	n.Sleep(8 * time.Second)
	return what, heal
}

// loseRepliesAndKill has clients repeat to new leaders what the old one has stored.
func (n *Nemesis) loseRepliesAndKill() (string, func()) {
	victim := n.Victim()
	if victim == nil || !n.Take(victim) {
		return "", nil
	}
	heal := n.drop(replies(victim))
	n.Sleep(2 * time.Second)
	victim.Kill()()
	heal()
	return victim.String(), victim.Start
}
