// Package fault gives a cluster a bad day on request, so that people can test
// their applications against one.
//
// A process that was started with faults on has one [Injector], which outlasts
// the stops and restarts of its nodes. Otherwise it has none, and nothing here
// runs. Everything may be called from any goroutine.
package fault

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/rs/zerolog"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/cluster/forwarding"
	"github.com/klamm/klamm/broker/internal/cluster/publisher"
	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/broker/internal/replica"
	"github.com/klamm/klamm/coordinator"
	"github.com/klamm/klamm/protocol"
)

// patience bounds the wait for a fault to take effect.
const patience = time.Minute

// ErrOff is the answer of a process that has no [Injector].
var ErrOff = errors.New("faults are off; start the broker with --faults, or in Go with Config.Faults or brokertest.Faults()")

// Process stops and starts the nodes of the process.
type Process interface {
	IDs() []int32
	Stop(id int32) error
	Kill(id int32) error
	Restart(ctx context.Context, ids ...int32) error
}

// Node is a node that serves clients. One that is only a controller has no
// Replicas and no Coordinator.
type Node struct {
	ID          int32
	Metadata    *publisher.Publisher
	Forwarder   *forwarding.Forwarder
	Replicas    *replica.Set
	Coordinator *coordinator.Coordinator
	// Running ends when the node begins to stop.
	Running context.Context
}

// Options configure an [Injector].
type Options struct {
	Process Process
	// Nodes returns the nodes that serve clients now.
	Nodes func() []Node
	// Serves reports whether clients can call an API.
	Serves func(kmsg.Key) bool
	Logger zerolog.Logger
}

// Injector carries out faults, and remembers those that last.
type Injector struct {
	options Options
	rules   ruleSet
	holds   holdSet
}

// New returns an injector with no fault in force.
func New(options Options) *Injector { return &Injector{options: options} }

// invalid is the error for a fault that makes no sense as it was asked for.
func invalid(format string, args ...any) error {
	return protocol.Errorf(kerr.InvalidRequest, format, args...)
}

// Stop shuts a node down as SIGTERM would.
func (i *Injector) Stop(id int32) error { return i.end(id, "stopping", i.options.Process.Stop) }

// Kill ends a node with no word to the others.
func (i *Injector) Kill(id int32) error { return i.end(id, "killing", i.options.Process.Kill) }

func (i *Injector) end(id int32, doing string, end func(int32) error) error {
	if _, err := i.node(id); err != nil {
		return err
	}
	i.options.Logger.Info().Int32("broker", id).Msgf("fault: %s a broker", doing)
	return end(id)
}

// Restart starts stopped nodes together; with no ids, all that are stopped.
func (i *Injector) Restart(ctx context.Context, ids ...int32) error {
	stopped := i.Stopped()
	for _, id := range ids {
		if err := i.checkOwn(id); err != nil {
			return err
		}
		if !slices.Contains(stopped, id) {
			return invalid("broker %d is already running", id)
		}
	}
	if len(ids) == 0 {
		if ids = stopped; len(ids) == 0 {
			return invalid("no broker is stopped")
		}
	}
	i.options.Logger.Info().Ints32("brokers", ids).Msg("fault: restarting brokers")
	return i.options.Process.Restart(ctx, ids...)
}

// Stopped returns the ids of the nodes that are not running.
func (i *Injector) Stopped() []int32 {
	running := i.options.Nodes()
	return slices.DeleteFunc(i.options.Process.IDs(), func(id int32) bool {
		return slices.ContainsFunc(running, func(n Node) bool { return n.ID == id })
	})
}

// Clear ends every rule and every hold. It does not wait for followers to rejoin.
func (i *Injector) Clear() {
	for _, rule := range i.Rules() {
		rule.End()
	}
	i.holds.change(func([]Follower) []Follower { return nil })
	i.options.Logger.Info().Msg("fault: cleared all")
}

func (i *Injector) checkOwn(id int32) error {
	if ids := i.options.Process.IDs(); !slices.Contains(ids, id) {
		return invalid("there is no broker %d in this process, only %v", id, ids)
	}
	return nil
}

func (i *Injector) node(id int32) (Node, error) {
	if err := i.checkOwn(id); err != nil {
		return Node{}, err
	}
	for _, n := range i.options.Nodes() {
		if n.ID == id {
			return n, nil
		}
	}
	return Node{}, invalid("broker %d is not running", id)
}

// latest returns the running node that has the newest metadata, and that metadata.
func (i *Injector) latest() (newest Node, image *metadata.Image, err error) {
	for _, n := range i.options.Nodes() {
		if own := n.Metadata.Image(); image == nil || own.Index() > image.Index() {
			newest, image = n, own
		}
	}
	if image == nil {
		return newest, nil, errors.New("no broker is running")
	}
	return newest, image, nil
}

// await returns once every running node has seen ready metadata, so that a
// client finds the fault in force whichever of them it asks.
func (i *Injector) await(ctx context.Context, what string, ready func(*metadata.Image) bool) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	seen := errors.New("no broker is running")
	for _, n := range i.options.Nodes() {
		if _, err := n.Metadata.Await(ctx, ready); err == nil {
			seen = nil
		} else if n.Running.Err() == nil {
			return fmt.Errorf("waiting for %s: %w", what, err)
		}
	}
	return seen
}

func findTopic(image *metadata.Image, name string) (*metadata.Topic, error) {
	if topic := image.Topic(name); topic != nil {
		return topic, nil
	}
	return nil, protocol.Errorf(kerr.UnknownTopicOrPartition, "there is no topic %.300q", name)
}
