package doctor

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/broker/internal/observe"
	"github.com/klamm/klamm/broker/internal/replica"
)

// checkDamage needs the right to see the cluster, since its evidence names a broker's files.
func (e *examination) checkDamage() {
	if !e.maySeeCluster() {
		return
	}
	damaged := slices.SortedFunc(slices.Values(e.Survey.Damaged), func(a, b observe.DamagedReplica) int {
		return cmp.Or(compareNames(a.TopicPartition, b.TopicPartition), cmp.Compare(a.Broker, b.Broker))
	})
	for _, d := range damaged {
		state := e.Image.Topic(d.Topic).Partition(d.Partition)
		if state == nil || !e.concerns(d.Topic) || !e.maySee(kmsg.ACLResourceTypeTopic, d.Topic) {
			continue
		}
		severity, fate := Warning, "is being copied anew from a sound one"
		advice := fmt.Sprintf("The broker mends this by itself. Check the disk of broker %d, which has changed or lost what was written to it.", d.Broker)
		repair := fmt.Sprintf("stop broker %d and run klamm repair on its data directory, which gives up the records that cannot be read.", d.Broker)
		switch {
		case d.Stage == replica.Serving:
			severity, fate, advice = Critical, "is the only one in sync, so it serves on", "Start any broker that has another replica. Failing that, "+repair
		case d.Stage == replica.Offline && (state.Leader == metadata.NoLeader || state.Leader == d.Broker):
			severity, fate, advice = Critical, "is offline, and no sound one leads", "Start any broker that has another replica. Failing that, "+repair
		}
		e.find(Finding{
			Kind: DamagedReplica, Severity: severity, Topic: d.Topic, Partition: &d.Partition, Advice: advice,
			Evidence: fmt.Sprintf("the replica on broker %d %s: %s", d.Broker, fate, d.Cause),
		})
	}
}

// checkStrays gives each broker one finding for its damaged files, and one for its other strays.
func (e *examination) checkStrays() {
	if !e.maySeeCluster() || e.Group != "" {
		return
	}
	byBroker := map[int32][]observe.Stray{}
	for _, stray := range e.Survey.Strays {
		byBroker[stray.Broker] = append(byBroker[stray.Broker], stray)
	}
	for _, broker := range slices.Sorted(maps.Keys(byBroker)) {
		for _, damaged := range []bool{true, false} {
			strays := slices.DeleteFunc(slices.Clone(byBroker[broker]), func(stray observe.Stray) bool { return stray.Damaged != damaged })
			if len(strays) == 0 {
				continue
			}
			var bytes int64
			for _, stray := range strays {
				bytes += stray.SizeBytes
			}
			why, advice := "that the cluster does not place there", "If their topics were deleted or moved, klamm strays remove deletes them. "+
				"After controllers were restored from a backup they may be the only copies, which klamm dump reads."
			if damaged {
				why, advice = "that it found damaged and no longer uses", "Check the broker's disk. klamm strays remove deletes the files."
			}
			e.find(Finding{
				Kind: StrayLogs, Severity: Warning, Advice: advice,
				Evidence: fmt.Sprintf("broker %d keeps %s, of %s, %s; klamm strays list names them", broker, plural(len(strays), "log"), size(float64(bytes)), why),
			})
		}
	}
}
