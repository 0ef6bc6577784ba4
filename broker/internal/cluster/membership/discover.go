package membership

import (
	"context"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/klamm/klamm/broker/internal/cluster/link"
	"github.com/klamm/klamm/broker/internal/cluster/watch"
)

// ReminderInterval spaces the log lines that say what a node is waiting for.
const ReminderInterval = 5 * time.Second

// discovers reports whether the settings give the controllers' addresses without their ids.
func (m *Membership) discovers() bool {
	return len(m.self.Voters) == 0 && len(m.self.BootstrapServers) > 0
}

// discover turns controller.quorum.bootstrap.servers into a list of voters. One
// that has a log knows the rest; in a new cluster, every one must answer.
func (m *Membership) discover(ctx context.Context) error {
	voters := maps.Clone(m.options.Voters)
	if m.quorum != nil && !m.quorum.Empty() {
		maps.Copy(voters, m.Members())
		m.voters.Store(voters)
		return nil
	}
	return m.retry(ctx, func() (waiting, err error) {
		var failures []string
		for _, address := range m.self.BootstrapServers {
			welcome, err := m.inquire(ctx, link.AnyNode, address)
			if err != nil && welcome.Leading {
				return nil, err
			} else if err != nil {
				failures = append(failures, err.Error())
				continue
			}
			voters[welcome.From.NodeID] = address
			if !welcome.Empty {
				failures = nil
				break
			}
		}
		if failures != nil {
			return fmt.Errorf("controller.quorum.bootstrap.servers cannot be reached: %s", strings.Join(failures, "; ")), nil
		}
		m.voters.Store(voters)
		return nil, nil
	})
}

// retry repeats an attempt for as long as it says what it is waiting for.
func (m *Membership) retry(ctx context.Context, attempt func() (waiting, err error)) error {
	var backoff watch.Backoff
	for reminded := time.Now(); ; {
		waiting, err := attempt()
		if waiting == nil {
			return err
		}
		if time.Since(reminded) > ReminderInterval {
			reminded = time.Now()
			m.options.Logger.Warn().Err(waiting).Msg("waiting for the controllers")
		}
		if !watch.Sleep(ctx, backoff.Next()) {
			return fmt.Errorf("%w: %w", context.Cause(ctx), waiting)
		}
	}
}
