package observe

import (
	"slices"
	"sync"
	"time"

	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/protocol"
)

// An observer remembers so many values, each as so many brokers have told it.
const maxRecalled, maxStretches = 20_000, 4

// Figure is a kind of value that has a history.
type Figure int

// The figures.
const (
	HighWatermark Figure = iota
	LogStart
	Committed
)

// Subject is one figure of a partition. Only a commit has a group.
type Subject struct {
	protocol.TopicPartition
	Figure Figure
	Group  string
}

// Stretch is a series that ended some time ago. Its ages count from then.
type Stretch struct {
	Ended  time.Duration
	Series Series
}

// Course is what is known of a value's past, which may have holes.
type Course []Stretch

// At returns the value at an age, if a stretch covers that.
func (c Course) At(age time.Duration) (value int64, known bool) {
	for _, s := range c {
		if within := age - s.Ended; within >= 0 && within <= s.Series.Span() {
			return s.Series.At(within), true
		}
	}
	return 0, false
}

// Span returns how far back the course reaches.
func (c Course) Span() (span time.Duration) {
	for _, s := range c {
		span = max(span, s.Ended+s.Series.Span())
	}
	return span
}

// recall keeps the histories behind groups' lag as the last surveys had them, since a history is lost with its broker.
type recall struct {
	mu       sync.Mutex
	told     map[Subject][]telling
	surveyed time.Duration
}

// telling is a series as one run of one broker last gave it.
type telling struct {
	broker  int32
	started time.Time
	topicID protocol.UUID
	at      time.Duration
	series  Series
}

// exchange takes in a survey, and returns what is remembered from brokers other than those that gave it.
func (r *recall) exchange(survey *Survey, image *metadata.Image, now time.Duration) map[Subject]Course {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.surveyed = now; r.told == nil {
		r.told = map[Subject][]telling{}
	}
	note := func(subject Subject, broker int32, series Series) {
		topic, former := image.Topic(subject.Topic), r.told[subject]
		if topic == nil || former == nil && len(r.told) >= maxRecalled {
			return
		}
		latest := telling{broker, survey.Started[broker], topic.ID, now, series}
		former = slices.DeleteFunc(former, func(t telling) bool { return t.broker == broker && t.started.Equal(latest.started) })
		r.told[subject] = slices.Insert(former[:min(len(former), maxStretches-1)], 0, latest)
	}
	logs := make(map[protocol.TopicPartition]*Partition, len(survey.Partitions))
	for i := range survey.Partitions {
		logs[survey.Partitions[i].TopicPartition] = &survey.Partitions[i]
	}
	for _, g := range survey.Groups {
		for _, commit := range g.Commits {
			note(Subject{commit.TopicPartition, Committed, g.ID}, g.Coordinator, commit.Offset)
		}
		for name := range g.Partitions() {
			if p := logs[name]; p != nil {
				note(Subject{TopicPartition: name, Figure: HighWatermark}, p.Leader, p.HighWatermark)
				note(Subject{TopicPartition: name, Figure: LogStart}, p.Leader, p.LogStart)
				delete(logs, name)
			}
		}
	}
	return r.earlier(image, now)
}

// earlier returns all that was told before now, and drops what is too old or is of a deleted topic. It needs mu.
func (r *recall) earlier(image *metadata.Image, now time.Duration) map[Subject]Course {
	courses := map[Subject]Course{}
	for subject, tellings := range r.told {
		topic := image.Topic(subject.Topic)
		tellings = slices.DeleteFunc(tellings, func(t telling) bool { return topic == nil || t.topicID != topic.ID || now-t.at > maxAge })
		if r.told[subject] = tellings; len(tellings) == 0 {
			delete(r.told, subject)
		}
		for _, t := range tellings {
			if t.at < now {
				courses[subject] = append(courses[subject], Stretch{now - t.at, t.series})
			}
		}
	}
	return courses
}

// forget frees everything once nobody has asked for as long as a history lasts.
func (r *recall) forget(now time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if now-r.surveyed > maxAge {
		r.told = nil
	}
}
