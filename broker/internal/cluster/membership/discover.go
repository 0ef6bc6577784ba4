package membership

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/klamm/klamm/broker/internal/cluster/link"
	"github.com/klamm/klamm/broker/internal/cluster/quorum"
	"github.com/klamm/klamm/broker/internal/cluster/watch"
	"github.com/klamm/klamm/broker/internal/config"
)

// ReminderInterval spaces the log lines that say what a node is waiting for.
const ReminderInterval = 5 * time.Second

// discovers reports whether the voters are found out, and not listed in the settings.
func (m *Membership) discovers() bool {
	return len(m.self.Voters) == 0 && (len(m.self.BootstrapServers) > 0 || len(m.options.Bootstrap.Voters) > 0)
}

// discover turns controller.quorum.bootstrap.servers into a list of voters. One
// that has a log knows the rest. If none has, the cluster is new: its voters are
// those that the node was formatted with, or else the servers, which must all answer.
func (m *Membership) discover(ctx context.Context) error {
	voters, plan := maps.Clone(m.options.Voters), m.options.Bootstrap
	if m.quorum != nil && !m.quorum.Empty() {
		// Its members may all have been replaced while it was away.
		answered, _, _, _ := m.askServers(ctx, m.unknownServers())
		maps.Copy(voters, answered)
		for _, member := range m.quorum.Members() {
			if member.NodeID() != m.self.ID || !m.announces(member) {
				voters[member.NodeID()] = member.Address
			}
		}
		m.voters.Store(voters)
		return nil
	}
	if len(plan.Voters) > 1 {
		maps.Copy(voters, plan.Voters)
		answered, exists, _, err := m.askServers(ctx, m.self.BootstrapServers)
		if exists {
			maps.Copy(voters, answered)
		}
		m.joins = exists
		m.voters.Store(voters)
		return err
	}
	return m.retry(ctx, func() (waiting, err error) {
		answered, exists, failures, err := m.askServers(ctx, m.self.BootstrapServers)
		switch {
		case err != nil:
			return nil, err
		case exists:
			// Also for a standalone controller, which may have lost its disk and been formatted again.
			m.joins = true
		case len(plan.Voters) == 1:
			answered = plan.Voters
		case failures != nil:
			return fmt.Errorf("controller.quorum.bootstrap.servers cannot be reached: %s", strings.Join(failures, "; ")), nil
		case m.formattedAsObserver():
			return errors.New("none of controller.quorum.bootstrap.servers has started a cluster; format one with --standalone, or several with --initial-controllers"), nil
		}
		maps.Copy(voters, answered)
		m.voters.Store(voters)
		return nil, nil
	})
}

// announces reports whether this node's own address takes the place of the one that the quorum has for
// it. It does if it is advertised, if the listener names a host and has left that address's port,
// or if the node had no controller listener when it joined.
func (m *Membership) announces(member quorum.Member) bool {
	_, port, err := net.SplitHostPort(member.Address)
	return err != nil || slices.ContainsFunc(m.self.Listeners, func(l config.Listener) bool {
		namesHost := l.Host != "" && !net.ParseIP(l.Host).IsUnspecified()
		return l.Name == m.self.ControllerListener && (l.AdvertisedHost != "" || namesHost && port != strconv.Itoa(l.Port))
	})
}

// HasMoved reports whether the quorum must be told this controller's address, since no list of voters gives it.
func (m *Membership) HasMoved() bool {
	return m.discovers() && slices.ContainsFunc(m.quorum.Members(), func(member quorum.Member) bool {
		return member.ID == m.quorum.Self().ID && m.announces(member) && member.Address != m.voters.Load()[m.self.ID]
	})
}

// unknownServers returns the bootstrap servers if this node's log may be of no help in finding the cluster.
func (m *Membership) unknownServers() []string {
	if slices.ContainsFunc(m.quorum.Voters(), func(voter quorum.Member) bool { return voter.ID == m.quorum.Self().ID }) {
		return nil
	}
	return m.self.BootstrapServers
}

// askServers returns the node ids of the servers that answer, and whether one has a log. The error is a leader's refusal.
func (m *Membership) askServers(ctx context.Context, addresses []string) (answered map[int32]string, exists bool, failures []string, err error) {
	welcomes, errs := make([]link.Welcome, len(addresses)), make([]error, len(addresses))
	var asking sync.WaitGroup
	for i, address := range addresses {
		asking.Go(func() { welcomes[i], errs[i] = m.inquire(ctx, link.AnyNode, address) })
	}
	asking.Wait()
	answered = map[int32]string{}
	for i, welcome := range welcomes {
		switch {
		case errs[i] == nil:
			answered[welcome.From.NodeID], exists = addresses[i], exists || !welcome.Empty
		case welcome.Leading:
			err = errs[i]
		default:
			failures = append(failures, errs[i].Error())
		}
	}
	return answered, exists, failures, err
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
