package controller

import (
	"slices"

	"github.com/klamm/klamm/broker/internal/config"
	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/internal/setting"
)

// defaultReplicas is what a topic gets, brokers permitting, if neither its
// creator nor the settings name a number.
const defaultReplicas = 3

// replicasOrDefault returns the value of a key that gives one, set or not.
func replicasOrDefault(key setting.BrokerKey[int], settings *config.Settings, image *metadata.Image) int {
	if key.IsSet(settings) {
		return key.Get(settings)
	}
	return min(defaultReplicas, max(1, len(uncordonedBrokers(image))))
}

// raiseDefaultReplicas adds replicas to the topics that got fewer than the default for want
// of brokers. Nothing tells a controller how many brokers a cluster is meant to
// have, or when it has finished starting, so this happens whenever one joins.
func (d *decision) raiseDefaultReplicas() {
	for topic := range d.Image.Topics() {
		key, grows := setting.DefaultReplicationFactor, topic.Grows
		if internal, ok := findInternalTopic(topic.Name); ok {
			key, grows = internal.replicationFactor, true
		}
		if grows && !key.IsSet(d.Settings) {
			for index := range int32(len(topic.Partitions)) {
				d.raiseReplicas(topic, index)
			}
		}
	}
}

func (d *decision) raiseReplicas(topic *metadata.Topic, index int32) {
	partition := d.partition(topic, index)
	if len(partition.Replicas) >= min(defaultReplicas, len(d.Image.Brokers())) || len(partition.Removing) > 0 {
		return
	}
	if d.placer == nil {
		d.placerFor(nil)
	}
	target := slices.Clone(partition.Replicas)
	for len(target) < defaultReplicas {
		newcomer := d.placer.follower(target)
		if newcomer == nil || !newcomer.Active() {
			break
		}
		target = newcomer.join(target)
		// The nth replica is preferred in every nth partition, so that
		// leaders spread out when the preferred ones are next restored.
		if n := len(target); int(index)%n == n-1 {
			target = union([]int32{newcomer.ID}, target...)
		}
	}
	d.change(topic, index, func(p *draft) { p.reassign(target) })
}
