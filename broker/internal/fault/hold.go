package fault

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/klamm/klamm/broker/internal/metadata"
)

const maxHolds = 1000

// Follower is a broker in the partitions of a topic that it does not lead. An
// empty Topic is every topic.
type Follower struct {
	Broker int32  `json:"broker"`
	Topic  string `json:"topic,omitempty"`
}

func (f Follower) covers(topic string, broker int32) bool {
	return f.Broker == broker && (f.Topic == "" || f.Topic == topic)
}

// follows reports whether any partition in which f follows a leader passes a test.
func (f Follower) follows(image *metadata.Image, test func(topic string, inSync bool) bool) bool {
	for topic := range image.Topics() {
		if !f.covers(topic.Name, f.Broker) {
			continue
		}
		for _, p := range topic.Partitions {
			following := p.Leader != f.Broker && p.Leader != metadata.NoLeader && slices.Contains(p.Replicas, f.Broker)
			if following && !slices.Contains(p.Offline, f.Broker) && test(topic.Name, slices.Contains(p.ISR, f.Broker)) {
				return true
			}
		}
	}
	return false
}

type holdSet struct {
	mu   sync.RWMutex
	held []Follower
}

func (h *holdSet) change(edit func([]Follower) []Follower) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.held = edit(h.held)
}

// Holds reports whether leaders must keep a broker out of a topic's ISRs.
func (i *Injector) Holds(topic string, broker int32) bool {
	i.holds.mu.RLock()
	defer i.holds.mu.RUnlock()
	return slices.ContainsFunc(i.holds.held, func(f Follower) bool { return f.covers(topic, broker) })
}

// Held returns the holds in force.
func (i *Injector) Held() []Follower {
	i.holds.mu.RLock()
	defer i.holds.mu.RUnlock()
	return slices.Clone(i.holds.held)
}

// Hold has leaders drop a follower from their ISRs and keep it out, and returns
// once they have. If the wait fails, the hold stands all the same.
func (i *Injector) Hold(ctx context.Context, follower Follower) (err error) {
	if err := i.checkHold(follower); err != nil {
		return err
	}
	i.holds.change(func(held []Follower) []Follower {
		switch {
		case slices.Contains(held, follower):
		case len(held) == maxHolds:
			err = invalid("there are %d holds already; release some", maxHolds)
		default:
			held = append(held, follower)
		}
		return held
	})
	if err != nil {
		return err
	}
	i.options.Logger.Info().Int32("broker", follower.Broker).Str("topic", follower.Topic).Msg("fault: holding a follower out of the ISR")
	for _, n := range i.options.Nodes() {
		if n.Replicas != nil {
			n.Replicas.ReviewFollowers()
		}
	}
	return i.await(ctx, fmt.Sprintf("broker %d to leave the ISR", follower.Broker), func(image *metadata.Image) bool {
		return !follower.follows(image, func(_ string, inSync bool) bool { return inSync })
	})
}

func (i *Injector) checkHold(follower Follower) error {
	if err := i.checkOwn(follower.Broker); err != nil {
		return err
	}
	_, image, err := i.latest()
	if err != nil {
		return err
	}
	for _, broker := range image.Brokers() {
		if i.checkOwn(broker.ID) != nil {
			return invalid("broker %d runs in another process, and would not know of the hold", broker.ID)
		}
	}
	if len(image.Brokers()) == 1 {
		return invalid("a lone broker has no followers; run several, with --brokers")
	}
	if follower.Topic == "" {
		return nil
	}
	if _, err := findTopic(image, follower.Topic); err != nil {
		return err
	}
	if !follower.follows(image, func(string, bool) bool { return true }) {
		return invalid("broker %d follows no partition of %q: it leads them, or has no replica", follower.Broker, follower.Topic)
	}
	return nil
}

// Release ends a hold or, with no topic, all of a broker's. If the broker is
// running, it returns once the broker is back in the ISRs.
func (i *Injector) Release(ctx context.Context, follower Follower) error {
	found := false
	i.holds.change(func(held []Follower) []Follower {
		left := slices.DeleteFunc(held, func(f Follower) bool { return follower.covers(f.Topic, f.Broker) })
		found = len(left) < len(held)
		return left
	})
	switch {
	case !found && follower.Topic != "":
		return invalid("broker %d has no hold for topic %.300q alone", follower.Broker, follower.Topic)
	case !found:
		return invalid("broker %d is not held", follower.Broker)
	}
	i.options.Logger.Info().Int32("broker", follower.Broker).Str("topic", follower.Topic).Msg("fault: released a follower")
	if slices.Contains(i.Stopped(), follower.Broker) {
		return nil
	}
	return i.await(ctx, fmt.Sprintf("broker %d to rejoin the ISR", follower.Broker), func(image *metadata.Image) bool {
		return !follower.follows(image, func(topic string, inSync bool) bool { return !inSync && !i.Holds(topic, follower.Broker) })
	})
}
