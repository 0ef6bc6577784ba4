package broker

import (
	"context"

	"github.com/klamm/klamm/broker/internal/config"
)

// Reset returns an ephemeral cluster to the state in which Start left it: with [Config.Topics] and
// [Config.Apply], and nothing else. Clients may stay connected, and so offsets go on from where
// they were. A broker that keeps its data refuses.
func (b *Broker) Reset(ctx context.Context) error { return b.process.Redact(b.process.Reset(ctx)) }

// ParseTopics reads topics as the setting klamm.topics has them:
// NAME[:PARTITIONS[:REPLICAS[:CLEANUP.POLICY]]], with spaces between.
func ParseTopics(text string) (topics []Topic, err error) {
	parsed, err := config.ParseTopics(text)
	for _, topic := range parsed {
		topics = append(topics, Topic(topic))
	}
	return topics, err
}
