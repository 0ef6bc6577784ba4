package observe

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/config"
	"github.com/klamm/klamm/broker/internal/replica"
	"github.com/klamm/klamm/internal/setting"
	"github.com/klamm/klamm/storage"
)

type replicaHistory struct {
	highWatermark, logStart, sizeBytes History
	// offsets are those of the latest sample, which was taken at seen.
	offsets storage.Offsets
	seen    time.Duration
}

// sampleReplicas covers followers too, so that a new leader has a past.
func (o *Observer) sampleReplicas(now time.Duration) {
	hosted := o.options.Replicas.Partitions()
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, partition := range hosted {
		log, err := partition.Log()
		if err != nil {
			continue
		}
		h, offsets := o.replicas[partition], log.Offsets()
		if h == nil {
			h = &replicaHistory{offsets: storage.Offsets{End: -1}}
			o.replicas[partition] = h
		}
		if h.seen = now; offsets != h.offsets {
			h.offsets = offsets
			h.highWatermark.Add(now, offsets.HighWatermark)
			h.logStart.Add(now, offsets.Start)
			size, _ := log.Usage()
			h.sizeBytes.Add(now, size)
		}
	}
	if len(o.replicas) > len(hosted) {
		for partition, h := range o.replicas {
			if h.seen != now {
				delete(o.replicas, partition)
			}
		}
	}
}

func (o *Observer) surveyPartitions() (partitions []Partition) {
	retentions := o.retentions()
	for _, hosted := range o.options.Replicas.Partitions() {
		log, err := hosted.Log()
		if err != nil || !hosted.Status().Leading {
			continue
		}
		offsets, name := log.Offsets(), hosted.ID().TopicPartition
		p := Partition{TopicPartition: name, Leader: o.options.NodeID, LogStartOffset: offsets.Start, LastStable: offsets.LastStable, OpenProducerID: -1}
		p.SizeBytes, p.Segments = log.Usage()
		kept := retentions(name.Topic)
		p.RetentionMs, p.RetentionBytes = kept.ms, kept.bytes
		if offsets.LastStable < offsets.HighWatermark {
			for _, producer := range log.Producers() {
				if producer.TransactionStartOffset >= 0 && producer.TransactionStartOffset <= offsets.LastStable {
					p.OpenProducerID = producer.ID
				}
			}
		}

		p.HighWatermark, p.LogStart = o.courseOf(hosted, offsets)
		partitions = append(partitions, p)
	}
	return partitions
}

func (o *Observer) courseOf(partition *replica.Partition, present storage.Offsets) (highWatermark, logStart Series) {
	o.mu.Lock()
	defer o.mu.Unlock()
	past, now := cmp.Or(o.replicas[partition], &replicaHistory{}), o.now()
	return past.highWatermark.Series(now, present.HighWatermark), past.logStart.Series(now, present.Start)
}

func (o *Observer) surveyDisks() (disks []Disk) {
	retentions, trouble := o.retentions(), o.options.Replicas.DiskTrouble()
	for _, dir := range trouble {
		if !dir.HoldsLogs {
			disks = append(disks, o.troubledDisk(dir))
		}
	}
	for _, dir := range o.options.Replicas.Store().Dirs() {
		if dir.Err != nil {
			continue
		}
		disk := Disk{Broker: o.options.NodeID, Path: dir.Path, TotalBytes: dir.TotalBytes, UsableBytes: dir.UsableBytes, Full: trouble.Of(dir.Path).Full}
		for id, size := range dir.LogBytes {
			if pace := o.growth(id, size); pace > 0 {
				disk.Growing = append(disk.Growing, Growth{id.TopicPartition, pace, retentions(id.Topic).ceiling(pace) - float64(size)})
			}
		}
		disks = append(disks, disk)
	}
	return disks
}

func (o *Observer) growth(id storage.ID, size int64) (bytesPerSecond float64) {
	partition := o.options.Replicas.Partition(id.TopicPartition)
	o.mu.Lock()
	defer o.mu.Unlock()
	h := o.replicas[partition]
	if h == nil {
		return 0
	}
	return h.sizeBytes.Series(o.now(), size).SteadyRate()
}

// retention is what limits a topic's logs; -1 is no limit.
type retention struct {
	ms, bytes, segmentBytes, segmentMs int64
	compacted                          bool
}

// ceiling returns the size at which a log that grows at a pace levels off.
func (r retention) ceiling(bytesPerSecond float64) float64 {
	// Nothing is deleted from a segment until it is closed, however short the retention.
	kept, segment := math.MaxFloat32, min(float64(r.segmentBytes), bytesPerSecond*float64(r.segmentMs)/1000)
	if r.compacted {
		// How much the cleaner will leave cannot be known, so give it the benefit.
		kept = segment
	}
	if r.ms >= 0 {
		kept = min(kept, bytesPerSecond*float64(r.ms)/1000)
	}
	if r.bytes >= 0 {
		kept = min(kept, float64(r.bytes))
	}
	return kept + segment
}

// retentions returns a look-up that works each topic's settings out once.
func (o *Observer) retentions() func(topic string) retention {
	image, settings, known := o.options.Replicas.Image(), o.options.Settings(), map[string]retention{}
	return func(topic string) retention {
		if _, ok := known[topic]; !ok {
			known[topic] = retentionOf(settings.Topic(image.Configs(kmsg.ConfigResourceTypeTopic, topic)))
		}
		return known[topic]
	}
}

func retentionOf(topic config.TopicSettings) retention {
	policies := setting.TopicCleanupPolicy.Get(topic)
	r := retention{ms: -1, bytes: -1, segmentBytes: int64(setting.TopicSegmentBytes.Get(topic)), segmentMs: setting.TopicSegmentMs.Get(topic), compacted: slices.Contains(policies, "compact")}
	if slices.Contains(policies, "delete") {
		r.ms, r.bytes = max(setting.TopicRetentionMs.Get(topic), -1), max(setting.TopicRetentionBytes.Get(topic), -1)
	}
	return r
}
