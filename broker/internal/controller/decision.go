package controller

import (
	"cmp"
	"fmt"
	"strconv"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/config"
	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/internal/setting"
	"github.com/klamm/klamm/protocol"
)

// These are the names under which the image stores two keys, for topics and brokers alike.
var (
	minISRKey          = setting.TopicMinInSyncReplicas.Name
	uncleanElectionKey = setting.TopicUncleanLeaderElectionEnable.Name
)

// decision gathers the records of one Raft entry. Each step sees what the
// earlier ones decided.
type decision struct {
	// Controller.Image shows every record so far but those in changed.
	Controller
	records []metadata.Record
	// changed holds the new states of existing partitions. Applying them one by
	// one would copy a topic's list of partitions for each.
	changed map[partitionKey]*metadata.Partition

	// These are worked out on first use.
	dynamicSettings *config.Settings
	policies        map[protocol.UUID]policy
	placer          *placer

	// losses names the partitions that may have lost committed records.
	losses []string
}

type partitionKey struct {
	topicID protocol.UUID
	index   int32
}

// policy is what a topic's settings say of elections.
type policy struct {
	// setMinISR is min.insync.replicas, or 0 if nobody has set it.
	setMinISR    int
	allowUnclean bool
}

func (p policy) minISR(partition *metadata.Partition) int {
	return cmp.Or(p.setMinISR, partition.DefaultMinISR())
}

func (c Controller) begin() *decision {
	return &decision{
		Controller: c,
		changed:    make(map[partitionKey]*metadata.Partition),
		policies:   make(map[protocol.UUID]policy),
	}
}

// finish returns the records, with one warning however many partitions need it.
func (d *decision) finish() []metadata.Record {
	if count := len(d.losses); count > 0 {
		d.warn("%d partition(s), such as %s, must go on with replicas that are not known to be in sync: "+
			"any committed records that those lack are lost", count, d.losses[0])
		if d.OnLoss != nil {
			d.OnLoss(count)
		}
	}
	return d.records
}

func (d *decision) warn(format string, args ...any) {
	if d.Warn != nil {
		d.Warn(fmt.Sprintf(format, args...))
	}
}

// emit adds records to the decision. Every node would fail on one that does not
// fit the image, so that bug must never reach the log.
func (d *decision) emit(records ...metadata.Record) {
	change, err := d.Image.Apply(d.Image.Index(), records)
	if err != nil {
		panic(fmt.Errorf("the controller made a record that does not apply: %w", err))
	}
	d.Image = change.New
	d.records = append(d.records, records...)
	if change.BrokerConfigs {
		d.dynamicSettings = nil
		clear(d.policies)
	}
	for _, id := range change.Topics {
		delete(d.policies, id)
	}
}

// settings returns the controller's settings, dynamic ones included.
func (d *decision) settings() *config.Settings {
	if d.dynamicSettings == nil {
		d.dynamicSettings = d.Settings.WithDynamic(
			d.Image.Configs(kmsg.ConfigResourceTypeBroker, ""),
			d.Image.Configs(kmsg.ConfigResourceTypeBroker, strconv.Itoa(int(d.Settings.Node().ID))))
	}
	return d.dynamicSettings
}

func (d *decision) policy(topic *metadata.Topic) policy {
	found, ok := d.policies[topic.ID]
	if !ok {
		settings := d.settings().Topic(d.Image.Configs(kmsg.ConfigResourceTypeTopic, topic.Name))
		found = policy{allowUnclean: setting.TopicUncleanLeaderElectionEnable.Get(settings)}
		if setting.TopicMinInSyncReplicas.IsSet(settings) {
			found.setMinISR = setting.TopicMinInSyncReplicas.Get(settings)
		}
		d.policies[topic.ID] = found
	}
	return found
}

// partition returns a partition as decided so far, or nil.
func (d *decision) partition(topic *metadata.Topic, index int32) *metadata.Partition {
	if topic == nil {
		return nil
	}
	if partition := d.changed[partitionKey{topic.ID, index}]; partition != nil {
		return partition
	}
	return topic.Partition(index)
}

// findPartition is partition for a name that came from a client.
func (d *decision) findPartition(name string, index int32) (*metadata.Topic, *metadata.Partition, error) {
	topic := d.Image.Topic(name)
	if topic == nil {
		return nil, nil, unknownTopic(name)
	}
	partition := d.partition(topic, index)
	if partition == nil {
		return nil, nil, protocol.Errorf(kerr.UnknownTopicOrPartition, "topic %q has no partition %d", name, index)
	}
	return topic, partition, nil
}

func unknownTopic(name string) error {
	return protocol.Errorf(kerr.UnknownTopicOrPartition, "no topic is named %q", name)
}

// eachPartition visits every partition of the cluster, as decided so far.
func (d *decision) eachPartition(visit func(*metadata.Topic, int32, *metadata.Partition)) {
	for topic := range d.Image.Topics() {
		for index := range int32(len(topic.Partitions)) {
			visit(topic, index, d.partition(topic, index))
		}
	}
}
