package broker

import (
	"context"
	"time"

	"github.com/klamm/klamm/broker/internal/fault"
)

// ErrFaultsOff is what every fault returns unless [Config].Faults was set.
var ErrFaultsOff = fault.ErrOff

// Faults gives a running cluster a bad day, so that an application can be
// tested against one. Brokers are named by node id, which starts at 1 unless
// node.id is set. Its methods may be called from any goroutine.
type Faults struct {
	injector *fault.Injector
	redact   func(error) error
}

// Faults returns the faults that can be asked for.
func (b *Broker) Faults() Faults { return Faults{b.process.Faults(), b.process.Redact} }

func (f Faults) do(inject func(*fault.Injector) error) error {
	if f.injector == nil {
		return ErrFaultsOff
	}
	return f.redact(inject(f.injector))
}

// Stop shuts a broker down as SIGTERM would, handing its leaderships over first.
func (f Faults) Stop(id int32) error {
	return f.do(func(i *fault.Injector) error { return i.Stop(id) })
}

// Kill ends a broker with no word to the others, and its next start is unclean.
func (f Faults) Kill(id int32) error {
	return f.do(func(i *fault.Injector) error { return i.Kill(id) })
}

// Restart starts stopped brokers on their old ports and data, and returns once
// they serve clients. With no ids it starts all that are stopped. A broker can
// start only if that leaves most of the cluster running.
func (f Faults) Restart(ctx context.Context, ids ...int32) error {
	return f.do(func(i *fault.Injector) error { return i.Restart(ctx, ids...) })
}

// LeaderMove names a partition, and the broker that is to lead it.
type LeaderMove struct {
	Topic     string
	Partition int32
	// To is nil for any other broker. One that has no replica takes over the old leader's.
	To *int32
}

// MoveLeader returns the new leader, once every running broker knows it.
func (f Faults) MoveLeader(ctx context.Context, move LeaderMove) (leader int32, err error) {
	if f.injector == nil {
		return -1, ErrFaultsOff
	}
	leader, err = f.injector.MoveLeader(ctx, fault.LeaderMove(move))
	return leader, f.redact(err)
}

// CoordinatorMove names either a group or a transactional id, and the broker that is to coordinate it.
type CoordinatorMove struct {
	Group           string
	TransactionalID string
	// To is nil for any other broker.
	To *int32
}

// MoveCoordinator returns the new coordinator, once every running broker knows it.
func (f Faults) MoveCoordinator(ctx context.Context, move CoordinatorMove) (coordinator int32, err error) {
	if f.injector == nil {
		return -1, ErrFaultsOff
	}
	coordinator, err = f.injector.MoveCoordinator(ctx, fault.CoordinatorMove(move))
	return coordinator, f.redact(err)
}

// Follower is a broker, in the partitions that it does not lead.
type Follower struct {
	Broker int32
	// Topic is empty for every topic, internal and future ones too.
	Topic string
}

// Hold returns once a follower is out of the ISR, where it stays until Release.
func (f Faults) Hold(ctx context.Context, follower Follower) error {
	return f.do(func(i *fault.Injector) error { return i.Hold(ctx, fault.Follower(follower)) })
}

// Release ends a hold or, with no topic, all of a broker's. If the broker is
// running, it returns once that is back in the ISR.
func (f Faults) Release(ctx context.Context, follower Follower) error {
	return f.do(func(i *fault.Injector) error { return i.Release(ctx, fault.Follower(follower)) })
}

// Rebalance has the members of a classic group join again, and those of a
// consumer group (KIP-848) give up their partitions and be assigned anew. Each
// learns of it with its next heartbeat.
func (f Faults) Rebalance(ctx context.Context, group string) error {
	return f.do(func(i *fault.Injector) error { return i.Rebalance(ctx, group) })
}

// Requests chooses some of the clients' requests, and says what happens to
// them. A filter that is left empty lets all pass.
type Requests struct {
	// API is a name such as "Produce". Topic chooses the whole of a request that names it.
	API, Topic, ClientID string
	// Broker is the one that the request is sent to.
	Broker *int32
	// Times is how many requests are hit; 0 is all until [Disturbance.End].
	Times int

	// Delay holds the reply back. It can be combined with Error or Drop.
	Delay time.Duration
	// Error, such as "NOT_LEADER_OR_FOLLOWER", is the answer, and the request is not carried out.
	Error string
	// Drop carries the request out, and closes the connection in place of the reply.
	Drop bool
}

// Disturb delays, fails or drops the replies to requests that arrive from now on.
func (f Faults) Disturb(requests Requests) (*Disturbance, error) {
	if f.injector == nil {
		return nil, ErrFaultsOff
	}
	rule, err := f.injector.Disturb(fault.Requests(requests))
	if err != nil {
		return nil, err
	}
	return &Disturbance{rule}, nil
}

// Disturbance is what [Faults.Disturb] has put in force.
type Disturbance struct{ rule *fault.Rule }

// Hits returns how many requests have been hit.
func (d *Disturbance) Hits() int { return d.rule.Hits() }

// End spares later requests, and sends the replies that are being delayed.
func (d *Disturbance) End() { d.rule.End() }
