package doctor

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/observe"
	"github.com/klamm/klamm/internal/mirroradmin"
	"github.com/klamm/klamm/protocol"
)

// followPatience is twice the longest pause between two looks at a source's topics and groups.
const followPatience = time.Minute

func (e *examination) checkMirrors() {
	if !e.maySeeCluster() {
		return
	}
	for _, mirror := range e.Mirrors {
		for _, topic := range mirror.Topics {
			if topic.State == mirroradmin.Stopped && e.concerns(topic.Name) && e.maySee(kmsg.ACLResourceTypeTopic, topic.Name) {
				e.find(Finding{
					Kind: MirrorStopped, Severity: Critical, Topic: topic.Name,
					Evidence: fmt.Sprintf("mirror %s no longer copies the topic: %s", mirror.Name, topic.Trouble),
					Advice:   fmt.Sprintf("Delete the topic here to have it copied anew, or keep what it has with klamm mirror promote %s --force --topic NAME.", mirror.Name),
				})
			}
		}
		if finding := e.stallOf(mirror); finding.Evidence != "" {
			finding.Kind, finding.Severity = MirrorStalled, Critical
			finding.Advice = fmt.Sprintf("Check the source and the way to it; klamm mirror status %s has each topic's trouble. klamm mirror update replaces credentials "+
				"and addresses. The copying goes on by itself once the cause is gone. If the source is gone for good, promote with --force.", mirror.Name)
			e.find(finding)
		}
	}
}

// stallOf gives one finding for a mirror, since a source that is away stalls all its topics at once.
func (e *examination) stallOf(mirror mirroradmin.Status) Finding {
	var stalled, waiting []Finding
	growing := false
	for _, topic := range mirror.Topics {
		for _, p := range topic.Partitions {
			log := e.partitions[protocol.TopicPartition{Topic: topic.Name, Partition: p.Partition}]
			switch {
			case log == nil, topic.State == mirroradmin.Stopped:
			case log.HighWatermark.Still() < observe.Window:
				growing = true
			case p.LagSeconds != nil && time.Duration(*p.LagSeconds)*time.Second < observe.Window, !e.concerns(topic.Name):
			case p.Trouble == "" && topic.State == mirroradmin.Copying && time.Since(p.LastContact) < observe.Window:
				waiting = append(waiting, Finding{Topic: topic.Name, Partition: &p.Partition, Evidence: "the source answers, and has more"})
			default:
				stalled = append(stalled, Finding{Topic: topic.Name, Partition: &p.Partition, Evidence: cmp.Or(p.Trouble, topic.Trouble, "the source does not answer")})
			}
		}
	}
	// While others are being copied, a partition may only be waiting for its turn.
	if !growing {
		stalled = append(stalled, waiting...)
	}
	if len(stalled) > 0 {
		first := stalled[0]
		first.Evidence = fmt.Sprintf("mirror %s has copied nothing for at least %s in %s; in this one, %s", mirror.Name, span(observe.Window), plural(len(stalled), "partition"), first.Evidence)
		return first
	}
	if silence := time.Since(mirror.LastContact); e.Group == "" && mirror.Trouble != "" && !mirror.LastContact.IsZero() && silence >= followPatience {
		return Finding{Evidence: fmt.Sprintf("mirror %s has not followed the source's topics and groups for %s: %s", mirror.Name, span(silence), mirror.Trouble)}
	}
	return Finding{}
}

func (e *examination) isMirrored(topic string) bool {
	found := e.Image.Topic(topic)
	return found != nil && found.ReadOnly()
}

// withoutFollowed returns a group without the places at which its consumers are in a mirror's source.
func (e *examination) withoutFollowed(g *group) *group {
	followed := func(p *place) bool { return e.isMirrored(p.Topic) }
	if len(g.Members) > 0 || !slices.ContainsFunc(g.places, followed) {
		return g
	}
	local := *g
	local.places = slices.DeleteFunc(slices.Clone(g.places), followed)
	return &local
}

// adviseOnMirrored says where to act on advice that a mirrored topic would refuse.
func (e *examination) adviseOnMirrored(finding *Finding) {
	changesTopic := []Kind{RetentionLoss, DiskFilling, FallingBehind, HotPartition, IdleConsumers, ManySegments}
	if slices.Contains(changesTopic, finding.Kind) && e.isMirrored(finding.Topic) {
		finding.Advice += " The topic is a mirror's copy, so change its settings, partitions and producers in the source."
	}
}
