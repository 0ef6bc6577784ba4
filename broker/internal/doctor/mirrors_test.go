package doctor

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/broker/internal/observe"
	"github.com/klamm/klamm/internal/mirroradmin"
	"github.com/klamm/klamm/protocol"
)

// mirror makes the topic a copy, which last had all of its source some time ago.
func (p *patient) mirror(behind time.Duration, trouble string) *mirroradmin.Topic {
	p.place(1, 1, 2)
	change, _ := p.Image.Apply(2, []metadata.Record{&metadata.MirroringRecord{TopicID: protocol.UUID{1}}})
	partition := mirroradmin.Partition{Lag: mirroradmin.Lag{LagSeconds: new(int64(behind / second))}, LastContact: time.Now().Add(-behind), Trouble: trouble}
	p.Image, p.Mirrors = change.New, []mirroradmin.Status{{Name: "old", Topics: []mirroradmin.Topic{{Name: "orders", State: mirroradmin.Copying, Partitions: []mirroradmin.Partition{partition}}}}}
	return &p.Mirrors[0].Topics[0]
}

func (p *patient) stopMirror() {
	topic := p.mirror(time.Minute, "")
	topic.State, topic.Trouble = mirroradmin.Stopped, "the topic has been deleted in the source"
}

// quieten has nothing be written or read for a minute.
func (p *patient) quieten() {
	p.partition.HighWatermark, p.group.Commits[0].Offset = line(2500, 2500), line(2500, 2500)
}

func sourceAway(c *clinic, since time.Duration) {
	c.produced, c.edit = 0, func(p *patient) { p.mirror(since, "connection refused") }
}

func TestAMirrorIsStalledOnlyIfItIsBehindAndCopiesNothing(t *testing.T) {
	for name, c := range map[string]struct {
		evidence string
		cause    func(*patient)
	}{
		"an idle source":     {"", func(p *patient) { p.quieten(); p.mirror(0, "") }},
		"a long first copy":  {"", func(p *patient) { p.mirror(time.Hour, "") }},
		"a moment's trouble": {"", func(p *patient) { p.quieten(); p.mirror(second, "not the leader") }},
		"a partition that waits for its turn": {"", func(p *patient) {
			p.quieten()
			p.mirror(time.Minute, "").Partitions[0].LastContact = time.Now()
			p.Survey.Partitions = append(p.Survey.Partitions, observe.Partition{TopicPartition: protocol.TopicPartition{Topic: "other"}, HighWatermark: line(0, 9), LastStable: 9})
			p.Mirrors[0].Topics = append(p.Mirrors[0].Topics, mirroradmin.Topic{Name: "other", Partitions: []mirroradmin.Partition{{}}})
		}},
		"no progress despite contact": {"has more", func(p *patient) { p.quieten(); p.mirror(time.Minute, "").Partitions[0].LastContact = time.Now() }},
		"no contact since a restart": {"does not answer", func(p *patient) {
			p.quieten()
			p.mirror(0, "").Partitions[0] = mirroradmin.Partition{}
		}},
		"an abandoned promotion": {"run it again", func(p *patient) {
			p.quieten()
			topic := p.mirror(time.Minute, "")
			topic.State, topic.Trouble = mirroradmin.Promoting, "run it again"
		}},
		"groups that cannot be read": {"for 2 min: denied", func(p *patient) {
			p.mirror(0, "")
			p.Mirrors[0].LastContact, p.Mirrors[0].Trouble = time.Now().Add(-2*time.Minute), "denied"
		}},
	} {
		p := newPatient()
		c.cause(p)
		findings := Examine(t.Context(), p.Case).Findings
		if c.evidence == "" {
			require.Empty(t, findings, name)
			continue
		}
		require.Len(t, findings, 1, name)
		require.Contains(t, findings[0].Evidence, c.evidence, name)
	}
}

func TestAGroupWhoseConsumersAreInTheSourceHasALagAndNoFinding(t *testing.T) {
	for _, offsets := range []observe.Series{line(1000, 1000), line(1000, 1600)} {
		p := newPatient()
		p.mirror(0, "")
		p.group.Members, p.group.Quiet, p.group.Commits[0].Offset, p.partition.RetentionMs = nil, time.Minute, offsets, 20_000
		report := Examine(t.Context(), p.Case)
		require.Empty(t, report.Findings)
		require.Equal(t, 2500-offsets.Now(), *report.Groups[0].Lag)
	}
}

func TestAdviceToChangeAMirroredTopicNamesTheSource(t *testing.T) {
	p := newPatient()
	p.partition.Segments = maxSegments + 1
	require.NotContains(t, encoded(t, p), "in the source")
	p.mirror(0, "")
	require.Contains(t, encoded(t, p), "in the source")
}
