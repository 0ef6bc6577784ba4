package node

import (
	"context"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/internal/setting"
)

// catchUpTime is how long a start waits for followers to be in sync again.
const catchUpTime = time.Second

// spreadLeaders evens out a cluster that has restarted as a whole. One broker
// comes to lead everything then, and would until the next periodic check. If
// the followers have much to copy, it carries on in the background.
func spreadLeaders(ctx context.Context, nodes []*node) {
	first := nodes[0]
	if len(nodes) == 1 || !first.self.Broker || !setting.AutoLeaderRebalanceEnable.Get(first.static) {
		return
	}
	done := make(chan struct{})
	first.tasks.Go(func() {
		defer close(done)
		if err := electPreferredOnceInSync(first.running, nodes); err != nil {
			first.logger.Debug().Err(err).Msg("could not restore preferred leaders")
		}
	})
	select {
	case <-done:
	case <-time.After(catchUpTime):
	case <-ctx.Done():
	}
}

func electPreferredOnceInSync(ctx context.Context, nodes []*node) error {
	image, err := nodes[0].cluster.Publisher.Await(ctx, func(image *metadata.Image) bool {
		return !anyPartition(image, func(partition *metadata.Partition) bool { return len(partition.ISR) < len(partition.Replicas) })
	})
	if err != nil || !anyPartition(image, func(partition *metadata.Partition) bool { return partition.Leader != partition.Replicas[0] }) {
		return err
	}
	// With no topics named, every partition gets its preferred leader.
	request := kmsg.NewPtrElectLeadersRequest()
	request.Version = request.MaxVersion()
	if _, err := nodes[0].cluster.Forwarder.Ask(ctx, request); err != nil {
		return err
	}
	return awaitAgreement(ctx, nodes)
}

func anyPartition(image *metadata.Image, matches func(*metadata.Partition) bool) bool {
	for topic := range image.Topics() {
		if slices.ContainsFunc(topic.Partitions, matches) {
			return true
		}
	}
	return false
}
