package controller

import (
	"math"
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/config"
	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/internal/setting"
)

// DescribeTopic lists the settings in force for a topic that exists. If its
// partitions differ in their default min.insync.replicas, it shows the lowest.
func DescribeTopic(broker *config.Settings, image *metadata.Image, name string) []config.Entry {
	minISR := math.MaxInt
	for _, partition := range image.Topic(name).Partitions {
		minISR = min(minISR, partition.DefaultMinISR())
	}
	entries := broker.Topic(image.Configs(kmsg.ConfigResourceTypeTopic, name)).Describe()
	showDefault(entries, minISRKey, minISR)
	return entries
}

// DescribeBroker lists a broker's settings. The defaults that depend on the
// cluster are those that a topic created now would get.
func DescribeBroker(broker *config.Settings, image *metadata.Image) []config.Entry {
	entries, replicas := broker.Describe(), replicasOrDefault(setting.DefaultReplicationFactor, broker, image)
	if !setting.DefaultReplicationFactor.IsSet(broker) {
		showDefault(entries, setting.DefaultReplicationFactor.Name, replicas)
	}
	showDefault(entries, minISRKey, metadata.DefaultMinISR(replicas))
	return entries
}

// showDefault puts value where entries show the default of a key.
func showDefault(entries []config.Entry, key string, value int) {
	entry := &entries[slices.IndexFunc(entries, func(entry config.Entry) bool { return entry.Name == key })]
	text := strconv.Itoa(value)
	if entry.Source == kmsg.ConfigSourceDefaultConfig {
		entry.Value = &text
	}
	for i, synonym := range entry.Synonyms {
		if synonym.Source == kmsg.ConfigSourceDefaultConfig {
			entry.Synonyms[i].Value = &text
		}
	}
}
