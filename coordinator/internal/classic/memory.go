package classic

import "github.com/klamm/klamm/coordinator/internal/memory"

// Memory returns the account of what the members hold. Their protocols are in
// memory before any record is written, so no limit on batches bounds them.
func (g *Group) Memory() *memory.Account { return &g.memory }

// WeighProtocols returns about how much memory a member's protocols hold.
func WeighProtocols(protocols []Protocol) (weight int) {
	for _, p := range protocols {
		weight += memory.Name + len(p.Name) + len(p.Metadata)
	}
	return weight
}

// weight leaves out the assignment, which a join does not change.
func (m *Member) weight() int {
	return memory.Member + len(m.ClientID) + memory.Text(m.InstanceID) + WeighProtocols(m.Protocols)
}

func (g *Group) checkMemoryFor(joiner *Member) error {
	former := g.members[joiner.ID]
	if joiner.InstanceID != nil {
		former = g.static[*joiner.InstanceID]
	}
	growth := joiner.weight()
	if former != nil {
		growth -= former.weight()
	}
	return g.memory.Check(growth, g.broker)
}

func (g *Group) setAssignment(m *member, assignment []byte) {
	g.memory.Add(len(assignment) - len(m.Assignment))
	m.Assignment = assignment
}

// noteSubscriptions reads the members' topics anew.
func (g *Group) noteSubscriptions() {
	topics := g.readSubscriptions()
	g.memory.Add(weighTopics(topics) - weighTopics(g.topics))
	g.topics = topics
}

func weighTopics(topics map[string]bool) (weight int) {
	for name := range topics {
		weight += memory.Name + len(name)
	}
	return weight
}
