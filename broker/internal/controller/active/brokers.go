package active

import (
	"context"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/broker/internal/controller"
	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/protocol"
)

func (s *session) register(ctx context.Context, registration Registration) (Registered, error) {
	broker := registration.Broker
	broker.ID, broker.Incarnation, broker.DirectoryID = s.node.NodeID, s.node.Incarnation, s.node.DirectoryID
	var epoch int64
	// A lone broker is not fenced in any sense that matters, and logs an unclean start itself.
	image := s.Loader.Image()
	if old := image.Broker(broker.ID); old != nil && old.Epoch != registration.CleanEpoch && len(image.Brokers()) > 1 {
		ctx = because(ctx, broker.ID, "has started again after an unclean stop")
	}
	outcome, err := s.decide(ctx, func(c controller.Controller) (records []metadata.Record, err error) {
		records, epoch, err = c.Register(broker, registration.Disks, registration.MinISR)
		return records, err
	})
	return Registered{Outcome: outcome, Epoch: epoch}, err
}

func (s *session) setEndpoints(ctx context.Context, update Endpoints) (Outcome, error) {
	return s.changeBroker(ctx, update.BrokerEpoch, func(c controller.Controller, brokerID int32) []metadata.Record {
		broker := *c.Image.Broker(brokerID)
		broker.Endpoints = update.Endpoints
		return []metadata.Record{&metadata.BrokerRecord{Broker: broker}}
	})
}

func (s *session) unfence(ctx context.Context, epoch int64) (Outcome, error) {
	// It has seen itself fenced, which its heartbeats may not have shown yet.
	s.note(func(p *presence) { p.stuckFor = 0 })
	return s.changeBroker(because(ctx, s.node.NodeID, "is in service"), epoch, controller.Controller.Unfence)
}

func (s *session) drain(ctx context.Context, epoch int64) (Outcome, error) {
	return s.changeBroker(because(ctx, s.node.NodeID, "is stopping"), epoch, controller.Controller.BeginShutdown)
}

func (s *session) leave(ctx context.Context, epoch int64) (Outcome, error) {
	return s.changeBroker(ctx, epoch, controller.Controller.Fence)
}

// stepAside is judged here, as a decision, since brokers that hang on the same change
// ask together, each having seen the others in service.
func (s *session) stepAside(ctx context.Context, epoch int64) (Outcome, error) {
	ctx = because(ctx, s.node.NodeID, "hangs, and has asked to step aside")
	return s.decide(ctx, func(c controller.Controller) ([]metadata.Record, error) {
		if err := s.checkEpoch(c.Image, epoch); err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(c.Image.Brokers(), func(other *metadata.Broker) bool { return other.ID != s.node.NodeID && !other.Fenced }) {
			return nil, protocol.Errorf(kerr.InvalidRequest, "no broker is in service to take over from broker %d", s.node.NodeID)
		}
		return c.Fence(s.node.NodeID), nil
	})
}

func (s *session) yield(ctx context.Context, epoch int64) (Outcome, error) {
	return s.changeBroker(because(ctx, s.node.NodeID, "has a disk that hangs"), epoch, controller.Controller.Yield)
}

func (s *session) failReplica(ctx context.Context, failed FailedReplica) (Outcome, error) {
	return s.changeBroker(because(ctx, s.node.NodeID, "has a log that has failed"), failed.BrokerEpoch, func(c controller.Controller, brokerID int32) []metadata.Record {
		return c.ReplicaFailed(brokerID, failed.TopicID, failed.Partition)
	})
}

func (s *session) emptyReplica(ctx context.Context, emptied EmptiedReplica) (Outcome, error) {
	return s.changeBroker(because(ctx, s.node.NodeID, "has set a damaged log aside"), emptied.BrokerEpoch, func(c controller.Controller, brokerID int32) []metadata.Record {
		return c.ReplicaEmptied(brokerID, emptied.TopicID, emptied.Partition, emptied.LeaderEpoch)
	})
}

func (s *session) reportLogEnds(ctx context.Context, report LogEnds) (Outcome, error) {
	return s.changeBroker(ctx, report.BrokerEpoch, func(c controller.Controller, brokerID int32) []metadata.Record {
		c.LogEnds[brokerID] = controller.NewLogEnds(report.BrokerEpoch, report.Ends)
		return c.UseLogEnds(brokerID)
	})
}

// changeBroker makes a decision about the session's broker, if epoch is still its current one.
func (s *session) changeBroker(ctx context.Context, epoch int64, decision func(controller.Controller, int32) []metadata.Record) (Outcome, error) {
	return s.decide(ctx, func(c controller.Controller) ([]metadata.Record, error) {
		if err := s.checkEpoch(c.Image, epoch); err != nil {
			return nil, err
		}
		return decision(c, s.node.NodeID), nil
	})
}

func (s *session) checkEpoch(image *metadata.Image, epoch int64) error {
	if broker := image.Broker(s.node.NodeID); broker == nil || broker.Epoch != epoch {
		return protocol.Errorf(kerr.StaleBrokerEpoch, "broker %d is no longer registered at epoch %d", s.node.NodeID, epoch)
	}
	return nil
}
