// Package view declares what the coordinators may know of the broker around
// them. Everything here may be called from any goroutine, and never blocks.
package view

import (
	"iter"

	"github.com/klamm/klamm/internal/setting"
	"github.com/klamm/klamm/protocol"
)

// Broker gives the latest settings and metadata.
type Broker interface {
	Settings() Settings
	// GroupSettings returns a group's own settings over the broker's defaults.
	GroupSettings(group string) GroupSettings
	Metadata() Metadata
}

// Settings holds the values of the broker's keys.
type Settings = setting.Values[setting.Broker]

// GroupSettings holds the values of one group's keys.
type GroupSettings = setting.Values[setting.Group]

// Metadata is the cluster's metadata at one moment.
type Metadata interface {
	// Version rises when a topic is created, resized or deleted, or the rights
	// to see topics change. Elections leave it alone.
	Version() int64
	Topic(name string) (Topic, bool)
	TopicByID(id protocol.UUID) (Topic, bool)
	Topics() iter.Seq[Topic]
}

// Topic is a topic that exists, or did.
type Topic struct {
	Name       string
	ID         protocol.UUID
	Partitions int32
	// ReadOnly says that a mirror keeps the topic, and its groups' offsets, in line with another cluster.
	ReadOnly bool
}

// Client is the sender of a request.
type Client struct {
	ID string
	// Host is the address as Kafka shows it, such as /127.0.0.1.
	Host string
	// MayDescribe reports whether the client may know of a topic. It is valid
	// only during the request.
	MayDescribe func(topic string) bool
}
