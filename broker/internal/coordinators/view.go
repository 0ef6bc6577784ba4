package coordinators

import (
	"iter"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/config"
	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/coordinator/view"
	"github.com/klamm/klamm/protocol"
)

// brokerView implements view.Broker. Its image is never older than the
// one that a handler has seen.
type brokerView struct {
	settings func() *config.Settings
	latest   atomic.Pointer[imageView]
}

func newBrokerView(settings func() *config.Settings) *brokerView {
	v := &brokerView{settings: settings}
	v.latest.Store(&imageView{image: metadata.Empty()})
	return v
}

// apply takes in a change, and returns the topics that it deletes.
func (v *brokerView) apply(change metadata.Change) (deleted []view.Topic) {
	next := &imageView{image: change.New, version: v.latest.Load().version}
	matters := len(change.ACLs) > 0
	for _, id := range change.Topics {
		before, existed := topicView(change.Old.TopicByID(id))
		after, exists := topicView(change.New.TopicByID(id))
		matters = matters || before != after
		if existed && !exists {
			deleted = append(deleted, before)
		}
	}
	if matters {
		next.version = int64(change.New.Index())
	}
	v.latest.Store(next)
	return deleted
}

func (v *brokerView) image() *metadata.Image { return v.latest.Load().image }

func (v *brokerView) Settings() view.Settings { return v.settings() }

func (v *brokerView) GroupSettings(group string) view.GroupSettings {
	return v.settings().Group(v.image().Configs(kmsg.ConfigResourceTypeGroupConfig, group))
}

func (v *brokerView) Metadata() view.Metadata { return v.latest.Load() }

// imageView implements view.Metadata.
type imageView struct {
	image   *metadata.Image
	version int64
}

func (v *imageView) Version() int64 { return v.version }

func (v *imageView) Topic(name string) (view.Topic, bool) {
	return topicView(v.image.Topic(name))
}

func (v *imageView) TopicByID(id protocol.UUID) (view.Topic, bool) {
	return topicView(v.image.TopicByID(id))
}

func (v *imageView) Topics() iter.Seq[view.Topic] {
	return func(yield func(view.Topic) bool) {
		for topic := range v.image.Topics() {
			if viewed, _ := topicView(topic); !yield(viewed) {
				return
			}
		}
	}
}

func topicView(topic *metadata.Topic) (view.Topic, bool) {
	if topic == nil {
		return view.Topic{}, false
	}
	return view.Topic{Name: topic.Name, ID: topic.ID, Partitions: int32(len(topic.Partitions)), ReadOnly: topic.ReadOnly()}, true
}
