// Package membership settles which cluster a node belongs to. It knows the
// node's identity and the controllers' addresses, conducts the greeting that opens
// every connection to a controller, and founds the quorum of a new cluster.
//
// Every method may be called from any goroutine.
package membership

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"time"

	"github.com/rs/zerolog"

	"github.com/klamm/klamm/broker/internal/cluster/bootstrap"
	"github.com/klamm/klamm/broker/internal/cluster/link"
	"github.com/klamm/klamm/broker/internal/cluster/loader"
	"github.com/klamm/klamm/broker/internal/cluster/quorum"
	"github.com/klamm/klamm/broker/internal/cluster/watch"
	"github.com/klamm/klamm/broker/internal/config"
	"github.com/klamm/klamm/broker/internal/datadir"
	"github.com/klamm/klamm/internal/setting"
	"github.com/klamm/klamm/internal/vfs"
)

// minElectionTimeout keeps a tiny setting from making elections endless.
const minElectionTimeout = 50 * time.Millisecond

// Options configure a [Membership].
type Options struct {
	// Settings are the node's static settings.
	Settings *config.Settings
	// Voters maps the controllers' node ids to the addresses that Dial takes.
	Voters map[int32]string
	// Dial connects to a controller. The node id is [link.AnyNode] if only the address is known.
	Dial func(ctx context.Context, nodeID int32, address string) (net.Conn, error)
	Dirs *datadir.Set
	// Disk holds the metadata log. Nil means the operating system's.
	Disk   vfs.FS
	NoSync bool
	// Bootstrap is what the directories were formatted with.
	Bootstrap bootstrap.Plan
	// Loader is given what the quorum commits.
	Loader *loader.Loader
	// Fail is told of a committed entry that cannot be applied.
	Fail   func(error)
	Logger zerolog.Logger
}

// Membership is one node's place in its cluster.
type Membership struct {
	options  Options
	self     config.Node
	identity *watch.Value[link.Identity]
	// voters is Options.Voters, or what has been discovered in its place.
	voters *watch.Value[map[int32]string]
	quorum *quorum.Quorum
	// joins says that discovery has found a cluster, so this node must found none. It belongs to Establish.
	joins bool
	// warnings is the log for nodes that are turned away, which try again several times a second.
	warnings zerolog.Logger
}

// Open reads the node's identity and, on a controller, opens its part of the
// quorum, which the caller must close.
func Open(options Options) (*Membership, error) {
	m := &Membership{options: options, self: options.Settings.Node(), voters: watch.New(options.Voters)}
	m.warnings = options.Logger.Sample(&zerolog.BurstSampler{Burst: 1, Period: ReminderInterval})
	if m.discovers() {
		m.voters.Store(nil)
	} else if m.formattedAsObserver() {
		return nil, errors.New("this controller was formatted to join a cluster, so controller.quorum.bootstrap.servers must say where that is")
	}
	identity := link.Identity{NodeID: m.self.ID, ClusterID: cmp.Or(options.Dirs.ClusterID, m.self.ClusterID)}
	// Controllers that lost everything can be given the old cluster id, but
	// their new log would name none of these partitions.
	if options.Dirs.HoldsPartitions() {
		identity.LogID = options.Dirs.LogID
	}
	m.identity = watch.New(identity)
	if !m.self.Controller {
		return m, nil
	}

	var err error
	m.quorum, err = quorum.Open(quorum.Options{
		NodeID:    m.self.ID,
		Dir:       options.Dirs.RaftDir,
		Disk:      options.Disk,
		NoSync:    options.NoSync,
		Timeout:   max(setting.ControllerQuorumElectionTimeoutMs.Get(options.Settings), minElectionTimeout),
		Loader:    options.Loader,
		Dial:      m.dialMember,
		Fail:      options.Fail,
		Logger:    options.Logger,
		Directory: options.Bootstrap.DirectoryID,
	})
	if err != nil {
		return nil, err
	}
	identity.LogID = cmp.Or(m.quorum.LogID(), identity.LogID)
	m.identity.Store(identity)
	return m, nil
}

// Quorum returns nil on a node that is only a broker.
func (m *Membership) Quorum() *quorum.Quorum { return m.quorum }

// Identity returns who the node is, as far as it has learnt.
func (m *Membership) Identity() link.Identity { return m.identity.Load() }

// Establish returns once the controllers' addresses are known and, if it falls
// to this node, the quorum has been founded.
func (m *Membership) Establish(ctx context.Context) error {
	if m.discovers() {
		if err := m.discover(ctx); err != nil {
			return err
		}
	}
	switch {
	case m.quorum == nil:
		return nil
	case m.quorum.Empty() && m.joins:
		return nil
	case m.quorum.Empty():
		return m.foundIfFirst(ctx)
	default:
		return m.checkVoters(ctx)
	}
}

// Adopt durably binds the node's directories and log to the active controller's cluster.
func (m *Membership) Adopt(controller link.Identity) error {
	if m.quorum != nil {
		if err := m.quorum.Adopt(controller.LogID); err != nil {
			return fmt.Errorf("writing the metadata log: %w", err)
		}
	}
	m.identity.Store(link.Identity{NodeID: m.self.ID, ClusterID: controller.ClusterID, LogID: controller.LogID})
	if err := m.options.Dirs.Join(controller.ClusterID, controller.LogID); err != nil || m.quorum == nil || m.self.ControllerListener == "" {
		return err
	}
	return m.options.Dirs.WriteMetaProperties(m.quorum.Self().DirectoryID())
}

func (m *Membership) formattedAsObserver() bool {
	return m.options.Bootstrap.Observer && len(m.self.Voters) == 0
}

// Observer reports whether this controller is to wait for an operator to give it a vote.
func (m *Membership) Observer() bool {
	return m.formattedAsObserver() && !setting.ControllerQuorumAutoJoinEnable.Get(m.options.Settings)
}

// Voters returns the listed controllers' addresses by node id, in a map of the
// caller's own. It is empty until they have been discovered.
func (m *Membership) Voters() map[int32]string { return maps.Clone(m.voters.Load()) }

func (m *Membership) voterIDs() []int32 { return slices.Sorted(maps.Keys(m.voters.Load())) }

// Members returns the address of each member of the quorum that this node knows.
func (m *Membership) Members() map[int32]string {
	addresses := map[int32]string{}
	if m.quorum != nil {
		for _, member := range m.quorum.Members() {
			addresses[member.NodeID()] = m.addressOf(member)
		}
	}
	return addresses
}

func (m *Membership) addressOf(member quorum.Member) string {
	if address, listed := m.options.Voters[member.NodeID()]; listed {
		return address
	}
	return member.Address
}
