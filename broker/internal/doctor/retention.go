package doctor

import (
	"fmt"
	"time"
)

// nearRetention is the share of its retention at which a backlog is about to go.
const nearRetention = 0.8

func (e *examination) checkRetention(g *group) {
	for _, p := range g.places {
		finding := Finding{Kind: RetentionLoss, Severity: Warning, Group: g.ID, Topic: p.Topic, Partition: &p.Partition.Partition}
		// What a live member has fetched is not lost unless it crashes.
		next := p.done.Now()
		if p.reader != nil {
			next = max(next, p.reader.Offset)
		}
		retained := p.HighWatermark.Now() - p.LogStartOffset
		unreadBytes := float64(p.SizeBytes) * float64(p.HighWatermark.Now()-next) / float64(max(retained, 1))
		// Lag that is only waiting for the next commit is in no danger.
		lagging := p.waited() > commitInterval+time.Second && next < p.HighWatermark.Now()

		switch {
		case next < p.LogStartOffset && p.done.Still() > time.Second:
			finding.Severity = Critical
			finding.Evidence = fmt.Sprintf("the group is at offset %d and the log now starts at %d: %s were deleted unread",
				next, p.LogStartOffset, records(p.LogStartOffset-next))
			finding.Advice = "They cannot be read again from here. Raise retention.ms or retention.bytes before more go, and let the group catch up."
		case lagging && p.RetentionMs >= 0 && float64(p.waited().Milliseconds()) >= nearRetention*float64(p.RetentionMs):
			finding.Evidence = fmt.Sprintf("the oldest of %s unread has waited %s, and retention.ms is %d", records(p.lag()), span(p.waited()), p.RetentionMs)
			finding.Advice = "Raise the topic's retention.ms until the group has caught up."
		case lagging && p.RetentionBytes >= 0 && unreadBytes >= nearRetention*float64(p.RetentionBytes):
			finding.Evidence = fmt.Sprintf("%s unread come to about %s, and retention.bytes is %d", records(p.lag()), size(unreadBytes), p.RetentionBytes)
			finding.Advice = "Raise the topic's retention.bytes until the group has caught up."
		default:
			continue
		}
		e.find(finding)
	}
}
