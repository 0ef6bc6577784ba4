// Package doctor says why consumers are behind. It has no state and does no I/O:
// it reasons from a survey of the cluster, and from a few probes of the logs.
//
// A finding needs its cause to have lasted [observe.Window], so that a burst, a
// client's commit interval or a group's start is never one.
package doctor

import (
	"cmp"
	"context"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/broker/internal/observe"
	"github.com/klamm/klamm/internal/mirroradmin"
	"github.com/klamm/klamm/protocol"
)

// Case is what to examine, and for whom.
type Case struct {
	Survey *observe.Survey
	Image  *metadata.Image
	// Probe is observe.Observer.Probe.
	Probe func(context.Context, []observe.Probe) []observe.Reading
	// Excerpt, if set, returns the records from one offset up to another. It is asked only about stuck partitions.
	Excerpt func(ctx context.Context, at protocol.TopicPartition, from, to int64) Excerpt
	// Mirrors holds what the asker may know of the cluster's mirrors.
	Mirrors []mirroradmin.Status
	// Group, if set, keeps the report to that group and what it reads.
	Group string
	// May says what the asker may do. The report holds nothing that Kafka's own
	// requests would have withheld from them.
	May func(kmsg.ACLOperation, kmsg.ACLResourceType, string) bool
}

// checks each look for one or two kinds of finding.
var checks = []func(*examination){
	(*examination).checkController,
	(*examination).checkHotPartitions, // before the groups, whose advice depends on it
	(*examination).checkGroups,
	(*examination).checkTransactions,
	(*examination).checkThrottles,
	(*examination).checkReplicas,
	(*examination).checkDamage,
	(*examination).checkStrays,
	(*examination).checkSegments,
	(*examination).checkDisks,
	(*examination).checkHungDisks,
	(*examination).checkBalance,
	(*examination).checkMirrors,
}

// examination is one case under way.
type examination struct {
	Case
	// partitions holds those that the asker may see.
	partitions map[protocol.TopicPartition]*observe.Partition
	groups     []*group
	// readBy lists the groups that read each topic.
	readBy   map[string][]*group
	readings map[observe.Probe]observe.Reading
	// hot has the finding on each topic that has a hot partition.
	hot      map[string]Finding
	findings []Finding
	stuck    []stuckAt
}

// Examine returns the report on a case.
func Examine(ctx context.Context, c Case) Report {
	e := &examination{
		Case: c, findings: []Finding{}, readBy: map[string][]*group{}, hot: map[string]Finding{},
		partitions: map[protocol.TopicPartition]*observe.Partition{}, readings: map[observe.Probe]observe.Reading{},
	}
	for i := range c.Survey.Partitions {
		if p := &c.Survey.Partitions[i]; e.maySee(kmsg.ACLResourceTypeTopic, p.Topic) {
			// While leadership moves, two brokers may report a partition.
			if state := c.Image.Topic(p.Topic).Partition(p.Partition); e.partitions[p.TopicPartition] == nil || state != nil && state.Leader == p.Leader {
				e.partitions[p.TopicPartition] = p
			}
		}
	}
	e.assembleGroups()
	e.probe(ctx)
	for _, check := range checks {
		check(e)
	}
	e.checkStuckRecords(ctx)

	report := Report{Groups: []Group{}, Findings: e.findings, Gaps: c.Survey.Gaps}
	for _, g := range e.groups {
		report.Groups = append(report.Groups, g.summary())
		if len(g.unseen) > 0 && len(report.Gaps) == 0 {
			report.Gaps = []string{"some partitions are between leaders or are being opened, and their lag is unknown"}
		}
	}
	slices.SortStableFunc(report.Findings, func(a, b Finding) int {
		return cmp.Or(
			cmp.Compare(a.Severity, b.Severity), // "critical" sorts before "warning"
			cmp.Compare(slices.Index(worstFirst, a.Kind), slices.Index(worstFirst, b.Kind)),
			cmp.Compare(a.Group, b.Group), cmp.Compare(a.Topic, b.Topic))
	})
	return report
}

func (e *examination) probe(ctx context.Context) {
	probes, asked := e.keyProbes(), map[observe.Probe]bool{}
	// Where there are too many, a standing lag goes first: a probe is likeliest to change that.
	for _, standing := range []bool{true, false} {
		for _, g := range e.groups {
			for _, p := range g.places {
				if probe := p.probe(); p.lag() > 0 && p.hasStandingLag() == standing && !asked[probe] && len(probes) < observe.MaxProbes {
					probes, asked[probe] = append(probes, probe), true
				}
			}
		}
	}
	for _, reading := range e.Probe(ctx, probes) {
		e.readings[reading.Probe] = reading
	}
	for _, g := range e.groups {
		for _, p := range g.places {
			p.unread = e.readings[p.probe()]
		}
	}
}

func (e *examination) maySee(kind kmsg.ACLResourceType, name string) bool {
	return e.May(kmsg.ACLOperationDescribe, kind, name)
}

func (e *examination) maySeeCluster() bool {
	return e.maySee(kmsg.ACLResourceTypeCluster, metadata.ClusterResource)
}

// concerns reports whether a finding about a topic belongs in the report.
func (e *examination) concerns(topic string) bool {
	return e.Group == "" || len(e.readBy[topic]) > 0
}

func (e *examination) find(finding Finding) {
	e.adviseOnMirrored(&finding)
	e.findings = append(e.findings, finding)
}

// sortedPartitions returns the partitions that concern the report, in order.
func (e *examination) sortedPartitions() (partitions []*observe.Partition) {
	for _, p := range e.partitions {
		if e.concerns(p.Topic) {
			partitions = append(partitions, p)
		}
	}
	slices.SortFunc(partitions, func(a, b *observe.Partition) int { return compareNames(a.TopicPartition, b.TopicPartition) })
	return partitions
}

func compareNames(a, b protocol.TopicPartition) int {
	return cmp.Or(cmp.Compare(a.Topic, b.Topic), cmp.Compare(a.Partition, b.Partition))
}

// findForReaders enters a finding about a topic once for each group that it affects, or once for none.
func (e *examination) findForReaders(finding Finding, groups []*group) {
	if len(groups) == 0 && e.Group == "" {
		e.find(finding)
	}
	for _, g := range groups {
		finding.Group = g.ID
		e.find(finding)
	}
}
