package cluster

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/klamm/klamm/broker/internal/cluster/link"
	"github.com/klamm/klamm/broker/internal/cluster/watch"
)

// reminderInterval spaces the log lines that say what a node is waiting for.
const reminderInterval = 5 * time.Second

// discovers reports whether the settings give the controllers' addresses without their ids.
func (n *Node) discovers() bool { return len(n.self.Voters) == 0 && len(n.self.BootstrapServers) > 0 }

// discover turns controller.quorum.bootstrap.servers into a list of voters. One
// that has a log knows the rest; in a new cluster, every one must answer.
func (n *Node) discover(ctx context.Context) error {
	voters := maps.Clone(n.options.Voters)
	if n.quorum != nil && !n.quorum.Empty() {
		maps.Copy(voters, n.members())
		n.voters.Store(voters)
		return nil
	}
	return n.persist(ctx, func() (waiting, err error) {
		var failures []string
		for _, address := range n.self.BootstrapServers {
			welcome, err := n.inquire(ctx, link.AnyNode, address)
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
		n.voters.Store(voters)
		return nil, nil
	})
}

// persist repeats an attempt for as long as it says what it is waiting for.
func (n *Node) persist(ctx context.Context, attempt func() (waiting, err error)) error {
	var backoff watch.Backoff
	for reminded := time.Now(); ; {
		waiting, err := attempt()
		if waiting == nil {
			return err
		}
		if time.Since(reminded) > reminderInterval {
			reminded = time.Now()
			n.options.Logger.Warn().Err(waiting).Msg("waiting for the controllers")
		}
		if !watch.Sleep(ctx, backoff.Next()) {
			return fmt.Errorf("%w: %w", context.Cause(ctx), waiting)
		}
	}
}

// voterIDs is empty until the voters have been discovered.
func (n *Node) voterIDs() []int32 { return slices.Sorted(maps.Keys(n.voters.Load())) }

// members returns the address of each member of Raft that this node knows.
func (n *Node) members() map[int32]string {
	addresses := map[int32]string{}
	if n.quorum != nil {
		for _, member := range n.quorum.Members() {
			addresses[member.NodeID()] = n.addressOf(member)
		}
	}
	return addresses
}
