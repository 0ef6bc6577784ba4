package doctor

import (
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/observe"
	"github.com/klamm/klamm/protocol"
)

// A backlog is about to go once it has used nearRetention of its retention, or has lastMinute left.
const nearRetention, lastMinute = 0.8, time.Minute

func (e *examination) checkRetention(g *group) {
	for _, p := range g.places {
		finding := Finding{Kind: RetentionLoss, Severity: Critical, Group: g.ID, Topic: p.Topic, Partition: &p.Partition.Partition}
		finding.Advice = "They cannot be read again from here. Raise retention.ms or retention.bytes before more go, and let the group catch up."
		// What a live member has fetched is not lost unless it crashes.
		next := p.done.Now()
		if p.reader != nil {
			next = max(next, p.reader.Offset)
		}
		if next < p.LogStartOffset && p.done.Still() > time.Second {
			finding.Evidence = fmt.Sprintf("the group is at offset %d and the log now starts at %d: %s deleted unread", next, p.LogStartOffset, records(p.LogStartOffset-next))
		} else if loss, ok := e.pastLoss(g, p); ok {
			finding.Evidence = fmt.Sprintf("%s ago the group was at offset %d and the log started at %d, and it has skipped on: %s deleted unread",
				span(loss.Age), loss.From, loss.To, records(loss.To-loss.From))
		} else if e.May(kmsg.ACLOperationDescribeConfigs, kmsg.ACLResourceTypeTopic, p.Topic) {
			finding.Severity = Warning
			finding.Evidence, finding.Advice = p.nearLoss(next)
		}
		if finding.Evidence != "" {
			e.find(finding)
		}
	}
}

func (p *place) nearLoss(next int64) (evidence, advice string) {
	// Lag that is only waiting for the next commit is in no danger.
	waited, unread := p.waited(), p.HighWatermark.Now()-next
	if waited < settleTime || unread <= 0 {
		return "", ""
	}
	unreadBytes := float64(p.SizeBytes) * float64(unread) / float64(max(p.HighWatermark.Now()-p.LogStartOffset, 1))
	switch millis, kept := float64(waited.Milliseconds()), float64(p.RetentionMs); {
	case p.RetentionMs >= 0 && millis >= min(nearRetention*kept, kept-float64(lastMinute.Milliseconds())):
		return fmt.Sprintf("the oldest of %s unread has waited %s, and retention.ms is %d", records(p.lag()), span(waited), p.RetentionMs),
			"Raise the topic's retention.ms until the group has caught up."
	case p.RetentionBytes >= 0 && unreadBytes >= nearRetention*float64(p.RetentionBytes):
		return fmt.Sprintf("%s unread come to about %s, and retention.bytes is %d", records(unread), size(unreadBytes), p.RetentionBytes),
			"Raise the topic's retention.bytes until the group has caught up."
	}
	return "", ""
}

// pastLoss finds a loss that the group has since been moved past, by its client or by a person.
func (e *examination) pastLoss(g *group, p *place) (observe.Loss, bool) {
	for _, loss := range e.Survey.Losses {
		if loss.TopicPartition == p.TopicPartition && p.suffered(g, loss) {
			return loss, true
		}
	}
	for i := len(p.done) - 2; g.Type != protocol.ShareGroup && i >= 0 && p.done[i].Age < observe.Memory && len(p.LogStart) > 0; i-- {
		at := p.done[i]
		start := p.LogStart.At(at.Age)
		if start <= at.Value || p.done[i+1].Value < start {
			continue
		}
		// A reader that was there, or a commit that was not yet due, may have covered the gap.
		waited, _ := p.HighWatermark.Passed(at.Value)
		wasReading := p.reader != nil && p.reader.First < start
		if !wasReading && (waited-at.Age > overdue || len(g.Members) == 0 && g.settled() > at.Age) {
			// A log's start moves in steps, so between two samples it is the later one that was real.
			sampled := p.LogStart[slices.IndexFunc(p.LogStart, func(s observe.Point) bool { return s.Age <= at.Age })].Value
			return observe.Loss{From: at.Value, To: min(sampled, p.done[i+1].Value), Age: at.Age}, true
		}
	}
	return observe.Loss{}, false
}

// suffered says whether a reader's loss, which names no group, was this one's.
func (p *place) suffered(g *group, loss observe.Loss) bool {
	wasMember := slices.ContainsFunc(g.Rebalances, func(r observe.Rebalance) bool { return r.ClientID == loss.ClientID && r.Age >= loss.Age }) ||
		p.member != nil && p.member.ClientID == loss.ClientID && g.settled() >= loss.Age
	if before := loss.Age + time.Second; p.committed && p.done.Span() >= before {
		return p.done.At(before) == loss.From || wasMember && p.done.At(before) < loss.From
	}
	return wasMember && (p.reader == nil || p.reader.First <= loss.From)
}
