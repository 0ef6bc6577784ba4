package doctor

import (
	"fmt"
	"math"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/observe"
	"github.com/klamm/klamm/protocol"
)

const (
	minHotRecords = 60
	// For records without keys, a client's partitioner sends up to stickyBytes to
	// one partition, counting recordOverhead for each, and then draws lots again.
	stickyBytes, recordOverhead = 64 << 10, 7
)

// skew is a topic in which one partition has taken most of the records in each
// third of the window.
type skew struct {
	hot               *observe.Partition
	records, total    int64
	partitions        []*observe.Partition
	othersAlwaysWrite bool
}

func (e *examination) skews() (skews []skew) {
	byTopic := map[string][]*observe.Partition{}
	var topics []string
	for _, p := range e.sortedPartitions() {
		if byTopic[p.Topic] == nil && !protocol.IsInternalTopic(p.Topic) {
			topics = append(topics, p.Topic)
		}
		byTopic[p.Topic] = append(byTopic[p.Topic], p)
	}
	for _, topic := range topics {
		// A share of only some partitions would mislead.
		if all := e.Image.Topic(topic); all != nil && len(byTopic[topic]) < len(all.Partitions) {
			continue
		}
		if s, ok := findSkew(byTopic[topic]); ok {
			skews = append(skews, s)
		}
	}
	return skews
}

func findSkew(partitions []*observe.Partition) (skew, bool) {
	const third = observe.Window / 3
	// Of two partitions one always has "most", so the fewer there are, the more it takes.
	enough := 0.5 + 1.2/float64(len(partitions)*len(partitions))
	s := skew{partitions: partitions, othersAlwaysWrite: true}
	least := int64(math.MaxInt64)
	for age := time.Duration(0); age < observe.Window; age += third {
		var top *observe.Partition
		var most, total int64
		for _, p := range partitions {
			written := p.HighWatermark.At(age) - p.HighWatermark.At(age+third)
			if total += written; written > most {
				top, most = p, written
			}
		}
		if top == nil || age > 0 && top != s.hot || float64(most) < enough*float64(total) {
			return skew{}, false
		}
		s.hot, s.records, s.total, s.othersAlwaysWrite = top, s.records+most, s.total+total, s.othersAlwaysWrite && total > most
		least = min(least, most)
	}
	// A burst can reach into all three thirds, but not fill them alike.
	return s, s.records >= minHotRecords && least >= s.records/6
}

func (s skew) probe() observe.Probe {
	return observe.Probe{TopicPartition: s.hot.TopicPartition, Offset: s.hot.HighWatermark.Now() - min(s.records, 1000), Keys: true}
}

// mayBeSticky says whether the run of records that went to the one partition is
// short enough for chance: one time in a thousand, the lots fall on it that often.
func (s skew) mayBeSticky(sample observe.Reading) bool {
	alone := s.hot.HighWatermark.Span()
	for _, p := range s.partitions {
		if p != s.hot && p.HighWatermark.Before() != nil {
			alone = min(alone, p.HighWatermark.Still())
		}
	}
	run := max(s.records, s.hot.HighWatermark.Now()-s.hot.HighWatermark.At(alone))
	bytes := float64(run) * (recordOverhead + float64(sample.Bytes)/float64(max(sample.Records, 1)))
	return bytes < stickyBytes*(1+math.Log(1000)/math.Log(float64(len(s.partitions))))
}

func (e *examination) keyProbes() (probes []observe.Probe) {
	for _, s := range e.skews() {
		probes = append(probes, s.probe())
	}
	return probes
}

func (e *examination) checkHotPartitions() {
	for _, s := range e.skews() {
		keys, p := e.readings[s.probe()], s.hot
		if keys.Keyed <= keys.Records/2 && !s.othersAlwaysWrite && s.mayBeSticky(keys) {
			continue
		}
		finding := Finding{
			Kind: HotPartition, Severity: Warning, Topic: p.Topic, Partition: &p.Partition,
			Evidence: fmt.Sprintf("of %d partitions, this one took %d%% of the %s produced in %s", len(s.partitions), 100*s.records/s.total, records(s.total), span(observe.Window)),
			Advice:   "One member must read all of that alone. Check the producer's partitioner, or give the records more varied keys.",
		}
		if keys.TopKeyed > keys.Records/2 && e.May(kmsg.ACLOperationRead, kmsg.ACLResourceTypeTopic, p.Topic) {
			finding.Evidence += fmt.Sprintf("; %d%% of its latest have the key %q", 100*keys.TopKeyed/keys.Records, keys.TopKey)
			finding.Advice = "More partitions or members will not spread one key: choose a finer key, or add a suffix to this one where order allows."
		}
		e.hot[p.Topic] = finding
		e.findForReaders(finding, e.readBy[p.Topic])
	}
}
