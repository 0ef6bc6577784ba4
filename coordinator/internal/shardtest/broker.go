package shardtest

import (
	"iter"
	"maps"
	"sync/atomic"

	"github.com/klamm/klamm/coordinator/view"
	"github.com/klamm/klamm/internal/setting"
	"github.com/klamm/klamm/protocol"
)

// Broker implements view.Broker. It is read from any goroutine and changed from one.
type Broker struct {
	settings atomic.Pointer[map[string]string]
	metadata atomic.Pointer[metadata]
}

// NewBroker returns a broker with no topics. A key that it is not given has its default.
func NewBroker(values map[string]string) *Broker {
	b := &Broker{}
	b.settings.Store(new(maps.Clone(values)))
	b.metadata.Store(&metadata{topics: map[string]view.Topic{}})
	return b
}

// Settings implements view.Broker.
func (b *Broker) Settings() view.Settings { return settings[setting.Broker](*b.settings.Load()) }

// GroupSettings implements view.Broker. All groups share the broker's one table.
func (b *Broker) GroupSettings(string) view.GroupSettings {
	return settings[setting.Group](*b.settings.Load())
}

// Metadata implements view.Broker.
func (b *Broker) Metadata() view.Metadata { return b.metadata.Load() }

// Set changes a setting.
func (b *Broker) Set(key, value string) {
	next := maps.Clone(*b.settings.Load())
	next[key] = value
	b.settings.Store(&next)
}

// SetTopic creates or resizes a topic, or deletes it if it is to have no partitions.
func (b *Broker) SetTopic(name string, partitions int32) view.Topic {
	old := b.metadata.Load()
	next := &metadata{version: old.version + 1, topics: maps.Clone(old.topics)}
	topic, ok := old.topics[name]
	if !ok {
		topic = view.Topic{Name: name, ID: protocol.NewUUID()}
	}
	topic.Partitions = partitions
	if next.topics[name] = topic; partitions == 0 {
		delete(next.topics, name)
	}
	b.metadata.Store(next)
	return topic
}

// SetReadOnly makes a topic a mirror's, or promotes it.
func (b *Broker) SetReadOnly(name string, readOnly bool) {
	old := b.metadata.Load()
	next := &metadata{version: old.version + 1, topics: maps.Clone(old.topics)}
	topic := old.topics[name]
	topic.ReadOnly = readOnly
	next.topics[name] = topic
	b.metadata.Store(next)
}

// settings holds values by the names of their keys.
type settings[S setting.Scope] map[string]string

func (s settings[S]) Lookup(key setting.Ref[S]) (text string, set bool) {
	if text, set = s[key.Name]; !set {
		text = key.Default
	}
	return text, set
}

type metadata struct {
	version int64
	topics  map[string]view.Topic
}

func (m *metadata) Version() int64               { return m.version }
func (m *metadata) Topics() iter.Seq[view.Topic] { return maps.Values(m.topics) }

func (m *metadata) Topic(name string) (view.Topic, bool) {
	topic, ok := m.topics[name]
	return topic, ok
}

func (m *metadata) TopicByID(id protocol.UUID) (view.Topic, bool) {
	for _, topic := range m.topics {
		if topic.ID == id {
			return topic, true
		}
	}
	return view.Topic{}, false
}
