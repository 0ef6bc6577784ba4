package api

import (
	"context"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/broker/internal/registry/validation"
	"github.com/klamm/klamm/broker/internal/replica"
	"github.com/klamm/klamm/protocol"
)

// A request waits for the registry as long as its own timeout says, within these bounds.
const minRegistryWait, maxRegistryWait = time.Second, 5 * time.Second

// validate admits a batch of a topic that demands schemas. It cannot be left to the
// queue as others are, since it may have to wait for the registry: that happens here,
// with no lock held, before any later request is begun, and at most once a request.
func (p *production) validate(partition *replica.Partition, rules *validation.Rules, write *replica.Write) error {
	if !p.validation.Confirmed {
		p.validation.State, p.validation.Sender = p.call.Registry.Cached(), p.call
	}
	size, inflation := len(write.Batch), p.inflation
	err := p.admit(partition, rules, write)
	if errors.Is(err, validation.ErrUnconfirmed) {
		if err = p.confirmSchemas(); err == nil {
			p.inflation = inflation
			err = p.admit(partition, rules, write)
		}
	}
	// A log takes any sequence from a producer that it does not know yet, so a batch that is
	// already in flight could overtake this one's retry. With the connection gone, all are sent again in order.
	if write.Batch.ProducerID() >= 0 && (errors.Is(err, kerr.NotEnoughReplicas) || errors.Is(err, kerr.RequestTimedOut)) {
		p.call.Hangup(err)
	}
	// Batches that the topic's compression has made larger must not pile up in the queue.
	if len(write.Batch) > size {
		p.drainAppends()
	}
	return err
}

func (p *production) admit(partition *replica.Partition, rules *validation.Rules, write *replica.Write) error {
	validator := p.validation.Begin(partition.ID().Topic, rules)
	defer validator.Release()
	// Small batches cost less to admit together, in the queue.
	if validator.Spares(write.Batch) {
		return nil
	}
	return partition.Admit(write, &validator.Inspection, p.appends.now())
}

// confirmSchemas gets a state that has every schema that any broker has registered so far.
func (p *production) confirmSchemas() error {
	if p.registryFailure != nil {
		return p.registryFailure
	}
	p.drainAppends()
	p.call.Flush()
	ctx, cancel := context.WithTimeout(p.call, min(max(p.timeout, minRegistryWait), maxRegistryWait))
	defer cancel()
	state, err := p.call.Registry.Current(ctx)
	if err != nil {
		// Every producer retries on this code, and knows that nothing was stored.
		p.registryFailure = protocol.Errorf(kerr.NotEnoughReplicas, "the schema registry cannot confirm a schema id yet. %s", err.Error())
		return p.registryFailure
	}
	p.validation.State, p.validation.Confirmed = state, true
	return nil
}

// MayReadSubject is for [validation.Request].
func (c *call) MayReadSubject(subject string) bool {
	return c.Registry.VisibleTo(c.Conn.Session)(subject)
}
