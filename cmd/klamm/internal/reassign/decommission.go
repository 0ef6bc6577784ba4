package reassign

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/internal/admin"
	"github.com/klamm/klamm/internal/balance"
)

// Removal is the plan for taking a node out of the cluster.
type Removal struct {
	Survey
	Plan balance.Plan

	id                int32
	acceptFewerVoters bool
	quorum            Quorum
}

// Absent reports whether the node is no broker, holds no replica and has no vote.
func (r Removal) Absent() bool {
	return r.Broker(r.id) == nil && r.quorum.Voter(r.id) == nil && r.isEmpty()
}

func (r Removal) isEmpty() bool {
	return len(r.Plan.Moves) == 0 && !slices.ContainsFunc(r.UnderWay, func(move balance.Move) bool { return slices.Contains(move.From, r.id) })
}

// PlanRemoval changes nothing, and fails for whatever would stop the removal later.
func (a Admin) PlanRemoval(ctx context.Context, id int32, acceptFewerVoters bool) (r Removal, err error) {
	r = Removal{id: id, acceptFewerVoters: acceptFewerVoters}
	// The logs of a deleted topic outlast it only briefly.
	for deadline := time.Now().Add(a.Timeout); ; {
		if r.Survey, err = a.Survey(ctx); err != nil {
			return r, err
		} else if r.undescribed == "" {
			break
		} else if time.Now().After(deadline) || !admin.Pause(ctx) {
			return r, fmt.Errorf("you may not describe topic %s, so broker %d cannot be known to be empty", r.undescribed, id)
		}
	}
	if r.quorum, err = a.Quorum(ctx); err != nil {
		return r, err
	}
	if r.Plan, err = balance.Drain(r.Cluster, id); err != nil {
		return r, fmt.Errorf("%w\nadd a broker first, or lower the topic's replication factor", err)
	}
	return r, cmp.Or(r.checkSources(), r.checkRoom(r.Plan), r.quorum.checkRemoval(id, r.Survey, acceptFewerVoters))
}

// checkSources makes sure that every copy can end.
func (r Removal) checkSources() error {
	if r.Broker(r.id) != nil && !slices.ContainsFunc(r.Cluster.Brokers, func(b balance.Broker) bool { return b.ID != r.id && !b.Closed }) {
		return fmt.Errorf("every broker but %d is down or cordoned; add or start another first", r.id)
	}
	for _, p := range r.Cluster.Partitions {
		if p.Leader < 0 && slices.Contains(p.Replicas, r.id) {
			return fmt.Errorf("%s has no leader to copy from\nstart one of brokers %v, or give up what only they hold, with klamm brokers elect --unclean or by deleting the topic", p.TopicPartition, p.Replicas)
		}
	}
	for _, move := range r.UnderWay {
		for _, id := range move.Added() {
			if id != r.id && !r.isUp(id) && slices.Contains(move.From, r.id) {
				return fmt.Errorf("%s is being moved to broker %d, which is down; start or decommission that one first", move.TopicPartition, id)
			}
		}
	}
	return nil
}

// Remove cordons the broker, empties it, takes its vote and unregisters it. It looks
// again after each step, since partitions can still be placed on a broker by hand.
func (a Admin) Remove(ctx context.Context, r Removal, pace Pace) (err error) {
	if err := a.cordon(ctx, r); err != nil {
		return err
	}
	for first := true; first || !r.Absent(); first = false {
		if first || !r.isEmpty() {
			err = a.Execute(ctx, r.Survey, r.Plan, pace)
		} else {
			err = a.unregister(ctx, r)
		}
		if err != nil {
			return err
		}
		if r, err = a.PlanRemoval(ctx, r.id, r.acceptFewerVoters); err != nil {
			return err
		}
	}
	return nil
}

// cordon keeps new partitions off the broker, also if it is started again after its removal.
func (a Admin) cordon(ctx context.Context, r Removal) error {
	if r.Broker(r.id) == nil {
		return nil
	}
	through := r.id
	if !r.isUp(r.id) {
		// checkSources has found one.
		through = r.Brokers[slices.IndexFunc(r.Brokers, func(b Broker) bool { return !b.Down })].ID
	}
	request := kmsg.NewPtrIncrementalAlterConfigsRequest()
	request.Resources = []kmsg.IncrementalAlterConfigsRequestResource{{
		ResourceType: kmsg.ConfigResourceTypeBroker, ResourceName: strconv.Itoa(int(r.id)),
		Configs: []kmsg.IncrementalAlterConfigsRequestResourceConfig{ConfigChange("cordoned.log.dirs", new("*"))},
	}}
	response, err := askBroker[*kmsg.IncrementalAlterConfigsResponse](ctx, a, through, request)
	if err == nil && len(response.Resources) == 1 {
		err = refusal(response.Resources[0].ErrorCode, response.Resources[0].ErrorMessage)
	}
	switch {
	case err == nil:
		a.Note("broker %d is cordoned; to undo that: klamm brokers config %[1]d --unset cordoned.log.dirs", r.id)
	case errors.Is(err, kerr.InvalidRequest), errors.Is(err, kerr.InvalidConfig):
		// Kafka cordons only a broker that runs.
		a.Note("broker %d cannot be cordoned, so any partition that it gains is moved too: %v", r.id, err)
	default:
		return fmt.Errorf("cordoning broker %d: %w", r.id, err)
	}
	return nil
}

func (a Admin) unregister(ctx context.Context, r Removal) error {
	if err := a.removeController(ctx, r.id, r.quorum); err != nil {
		return err
	}
	response, err := ask[*kmsg.UnregisterBrokerResponse](ctx, a, &kmsg.UnregisterBrokerRequest{BrokerID: r.id})
	if err == nil {
		err = refusal(response.ErrorCode, response.ErrorMessage)
	}
	if err != nil && !errors.Is(err, kerr.BrokerIDNotRegistered) {
		return fmt.Errorf("unregistering broker %d: %w", r.id, err)
	}
	// If a broker still lists it after the timeout, the next survey shows that.
	_, err = a.awaitMetadata(ctx, nil, func(metadata *kmsg.MetadataResponse) bool {
		return !slices.ContainsFunc(metadata.Brokers, func(b kmsg.MetadataResponseBroker) bool { return b.NodeID == r.id })
	})
	return err
}
