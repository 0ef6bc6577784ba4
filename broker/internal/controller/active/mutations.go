package active

import (
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/auth"
)

// mutations holds one request to its client's controller_mutation_rate. That is
// counted here and not on the brokers, so that it is one rate for the whole cluster.
type mutations struct {
	allowance auth.Allowance
	strict    bool
	delay     time.Duration
}

func (t *term) mutationsOf(client Client) *mutations {
	if client.Principal == "" || t.Quotas == nil {
		return new(mutations)
	}
	return &mutations{allowance: t.Quotas.For(auth.Mutations, &auth.Session{Principal: client.Principal}, client.ID), strict: client.Strict}
}

// charge implements controller.Controller.Charge.
func (m *mutations) charge(partitions int) error {
	if !m.strict {
		m.delay = m.allowance.Spend(partitions)
		return nil
	}
	delay := m.allowance.SpendUnlessInDebt(partitions)
	if delay == 0 {
		return nil
	}
	m.delay = delay
	return kerr.ThrottlingQuotaExceeded
}

func (m *mutations) report(response kmsg.Response) {
	if throttled, ok := response.(kmsg.SetThrottleResponse); ok && m.delay > 0 {
		throttled.SetThrottle(int32(m.delay.Milliseconds()))
	}
}
