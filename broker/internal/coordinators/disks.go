package coordinators

import (
	"math"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/internal/setting"
	"github.com/klamm/klamm/protocol"
)

// transactionDisks implements txn.Disks.
type transactionDisks struct {
	Options
	view *brokerView
}

func (d transactionDisks) Volatile() bool {
	return !d.NoSync && !setting.KlammSyncAcks.Get(d.Settings())
}

func (d transactionDisks) Flushes(topic string) bool {
	settings := d.Settings().Topic(d.view.image().Configs(kmsg.ConfigResourceTypeTopic, topic))
	return setting.TopicFlushMessages.Get(settings) < math.MaxInt64 || setting.TopicFlushMs.Get(settings) < math.MaxInt64
}

func (d transactionDisks) Sync(index int32) error {
	partition := d.Replicas.Partition(protocol.TopicPartition{Topic: protocol.TransactionStateTopic, Partition: index})
	if partition == nil {
		return kerr.NotLeaderForPartition
	}
	log, err := partition.Log()
	if err != nil {
		return err
	}
	return log.Sync(log.Offsets().End)
}
