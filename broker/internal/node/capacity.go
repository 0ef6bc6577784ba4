package node

import (
	"context"
	"net"
	"strconv"

	"github.com/klamm/klamm/broker/internal/budget"
	"github.com/klamm/klamm/broker/internal/config"
	"github.com/klamm/klamm/internal/capacity"
	"github.com/klamm/klamm/internal/setting"
	"github.com/klamm/klamm/internal/vfs"
)

// newBudget returns the budget that the nodes and the HTTP ports of a process share.
func newBudget(settings *config.Settings) *budget.Budget {
	memory := capacity.ProcessMemory()
	limits := budget.Limits{
		RequestBytes:    setting.QueuedMaxRequestBytes.Get(settings),
		ConnectionBytes: memory.Connections(),
		Sockets:         capacity.Files(vfs.OpenFileLimit()).Connections(),
	}
	if limits.RequestBytes <= 0 {
		limits.RequestBytes = memory.Requests()
	}
	return budget.New(limits)
}

// nodeMemory returns each node's part of the process's memory.
func (p *Process) nodeMemory() capacity.Memory {
	return capacity.ProcessMemory() / capacity.Memory(max(p.options.Size, 1))
}

// sizedFor gives the settings that bound memory defaults that fit into it.
func sizedFor(settings *config.Settings, memory capacity.Memory) *config.Settings {
	stored := strconv.FormatInt(memory.Stored(), 10)
	return settings.WithDefaults(map[string]string{
		setting.KlammMaxGroups.Name:               strconv.FormatInt(memory.Groups(), 10),
		setting.KlammMaxOffsetBytes.Name:          stored,
		setting.KlammMaxProducerBytes.Name:        stored,
		setting.KlammMaxTransactionalIDBytes.Name: stored,
		setting.KlammMaxSchemaBytes.Name:          stored,
		setting.ReplicaFetchResponseMaxBytes.Name: strconv.FormatInt(memory.FollowerFetch(), 10),
		setting.KlammMaxGroupMemberBytes.Name:     strconv.FormatInt(memory.GroupMembers(), 10),
		setting.LogCleanerDedupeBufferSize.Name:   strconv.FormatInt(memory.Cleaner(), 10),
	})
}

// dialer returns what opens a node's connections to other nodes, if the budget has room for them.
func (p *Process) dialer(n *node) func(ctx context.Context, address string) (net.Conn, error) {
	return func(ctx context.Context, address string) (net.Conn, error) {
		account, err := p.budget.Open(budget.Node, budget.PlainBytes, nil) // it takes no shares, so it is never evicted
		if err != nil {
			return nil, err
		}
		conn, err := n.machine.Dial(ctx, address)
		if err != nil {
			account.Close()
			return nil, err
		}
		return countedConn{conn.(tcpConn), account}, nil
	}
}

// tcpConn is a [net.TCPConn], or what a test has in its place.
type tcpConn interface {
	net.Conn
	SetLinger(seconds int) error
}

type countedConn struct {
	tcpConn
	account *budget.Account
}

func (c countedConn) Close() error {
	defer c.account.Close()
	return c.tcpConn.Close()
}
