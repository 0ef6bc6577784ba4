package link

import (
	"context"
	"fmt"
	"net"
	"time"

	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/protocol"
)

const (
	greetingTimeout = 10 * time.Second

	// AnyNode is the ToNode of a caller that knows only an address.
	AnyNode int32 = -1
)

// Identity says who a node is. What it has not yet learnt is zero.
type Identity struct {
	NodeID    int32
	ClusterID string
	// LogID names the Raft log. It tells apart two clusters that were given the
	// same cluster id, whose logs would otherwise merge.
	LogID protocol.UUID
}

// Admits returns the reason that two nodes cannot be of one cluster, if there is one.
func (i Identity) Admits(other Identity) error {
	if i.ClusterID != "" && other.ClusterID != "" && i.ClusterID != other.ClusterID {
		return fmt.Errorf("node %d belongs to cluster %q, but node %d to cluster %q; check its data directory and cluster.id",
			other.NodeID, other.ClusterID, i.NodeID, i.ClusterID)
	}
	if !i.LogID.IsZero() && !other.LogID.IsZero() && i.LogID != other.LogID {
		return fmt.Errorf("nodes %d and %d were started as separate clusters, which cannot merge; restore the right data directory, or give the node that joins an empty one",
			other.NodeID, i.NodeID)
	}
	return nil
}

// Hello opens a connection.
type Hello struct {
	Versions
	From Identity
	// ToNode is the node that the caller means to reach.
	ToNode int32
	// ToMember is the Raft id that the caller means to reach. If it is set, the
	// connection is Raft's.
	ToMember string
}

// Welcome answers a [Hello].
type Welcome struct {
	Versions
	// Agreed is the highest version that both ends support, and bounds what they say on
	// this connection. It is 0 if their versions rule out one cluster.
	Agreed metadata.ClusterVersion
	From   Identity
	// Empty says that the node's Raft log has no entry.
	Empty bool
	// Voters are the node ids that its settings list, or none while it is finding out.
	Voters []int32
	// Members maps the node ids in its Raft group to their addresses.
	Members map[int32]string
	// Leading says that it is Raft's leader.
	Leading bool
	// Refusal, if set, says why the connection ends here.
	Refusal string
}

// Greet sends hello and returns the answer, which may be a refusal.
func Greet(ctx context.Context, conn net.Conn, hello Hello) (Welcome, error) {
	hello.Supports = metadata.SupportedVersions()
	var welcome Welcome
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	err := promptly(conn, func() error {
		if err := writeFrame(conn, hello); err != nil {
			return err
		}
		return readFrame(conn, maxGreetingBytes, &welcome)
	})
	if err == nil {
		// The first release refuses too, but in words that name no way out.
		welcome.agreeWith(hello)
	}
	return welcome, err
}

// Answer reads a [Hello] and sends what decide makes of it. A refusal is also
// returned as an error.
func Answer(conn net.Conn, decide func(Hello) Welcome) (Hello, error) {
	var hello Hello
	err := promptly(conn, func() error {
		if err := readFrame(conn, maxGreetingBytes, &hello); err != nil {
			return err
		}
		welcome := decide(hello)
		welcome.Supports = metadata.SupportedVersions()
		welcome.agreeWith(hello)
		switch err := writeFrame(conn, welcome); {
		case err != nil || welcome.Refusal == "":
			return err
		case welcome.Agreed == 0:
			return fmt.Errorf("%w: %s", ErrIncompatible, welcome.Refusal)
		}
		return fmt.Errorf("refused: %s", welcome.Refusal)
	})
	return hello, err
}

func promptly(conn net.Conn, exchange func() error) error {
	// A deadline can fail only on a closed connection, which its next use reports.
	_ = conn.SetDeadline(time.Now().Add(greetingTimeout))
	defer func() { _ = conn.SetDeadline(time.Time{}) }()
	return exchange()
}
