// Package quorum runs hashicorp/raft for one controller: its files, its
// transport, and the nudges that make elections quick. What commits goes into a
// [loader.Loader].
//
// Any goroutine may call any method. Those that wait for Raft return within an
// election timeout of losing the majority, or at once on Interrupt, and must all
// have returned before Close.
package quorum

import (
	"context"
	"encoding/binary"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/hashicorp/raft"
	"github.com/rs/zerolog"

	"github.com/klamm/klamm/broker/internal/cluster/loader"
	"github.com/klamm/klamm/broker/internal/cluster/watch"
	"github.com/klamm/klamm/protocol"
)

// Options configure a [Quorum].
type Options struct {
	NodeID int32
	Dir    string
	NoSync bool
	// Timeout is how long a leader and its followers bear each other's silence.
	Timeout time.Duration
	Loader  *loader.Loader
	// Dial returns a connection whose other end is given to that member's Serve.
	Dial func(context.Context, Member) (net.Conn, error)
	// Fail is told of a committed entry that cannot be applied.
	Fail   func(error)
	Logger zerolog.Logger
}

// Quorum is one member of the controllers' Raft group.
type Quorum struct {
	options   Options
	self      Member
	raft      *raft.Raft
	store     *store
	transport *transport

	leaderMu   sync.Mutex
	lastLeader Member
	leader     *watch.Value[Member]

	interrupt context.CancelFunc
	tasks     sync.WaitGroup
	// abdication outlasts the tasks, which may be waiting for it.
	abdication sync.WaitGroup
	closed     chan struct{}
}

// Open starts Raft on what the directory holds. With nothing there, the node
// stays idle until it founds a log or a leader adds it.
func Open(options Options) (_ *Quorum, err error) {
	ctx, interrupt := context.WithCancel(context.Background())
	q := &Quorum{options: options, leader: watch.New(Member{}), interrupt: interrupt, closed: make(chan struct{})}
	defer func() {
		// Both libraries panic on a damaged file.
		if cause := recover(); cause != nil {
			err = fmt.Errorf("it is damaged: %v", cause)
		}
		if err != nil {
			_ = q.Close()
			err = fmt.Errorf("opening the metadata log in %s: %w", options.Dir, err)
		}
	}()

	if q.store, err = openStore(ctx, options); err != nil {
		return nil, err
	}
	logger := newRaftLogger(options.Logger)
	snapshots, err := openSnapshots(options, logger)
	if err != nil {
		return nil, err
	}
	q.self = Member{ID: memberID(options.NodeID, q.store.identity().Disk)}
	q.transport = newTransport(ctx, q.self, options.Dial, q.store.stalled, logger)

	config := raft.DefaultConfig()
	config.LocalID = q.self.raftID()
	config.Logger = logger
	config.HeartbeatTimeout = options.Timeout + hurryMargin
	config.ElectionTimeout = config.HeartbeatTimeout
	config.LeaderLeaseTimeout = options.Timeout
	// Commit spreads its own news, so this only paces an idle leader.
	config.CommitTimeout = options.Timeout
	config.ShutdownOnRemove = false
	config.TrailingLogs = trailingEntries
	config.SnapshotThreshold = entriesPerSnapshot
	config.NoLegacyTelemetry = true

	machine := &machine{loader: options.Loader, fail: options.Fail, snapshotDue: make(chan struct{}, 1)}
	if q.raft, err = raft.NewRaft(config, machine, q.store, q.store, snapshots, q.transport); err != nil {
		return nil, err
	}
	q.transport.raft.Store(q.raft)
	q.observeLeader()
	q.tasks.Go(func() { q.takeSnapshots(ctx, machine.snapshotDue) })
	q.abdication.Go(func() {
		<-ctx.Done()
		q.abdicate()
	})
	return q, nil
}

// Self returns this node as a member with no address, whether or not it has been added.
func (q *Quorum) Self() Member { return q.self }

// Empty reports whether the log has no entry.
func (q *Quorum) Empty() bool { return q.raft.LastIndex() == 0 }

// LogID returns the id of the log that the node has founded or adopted, or zero.
func (q *Quorum) LogID() protocol.UUID { return q.store.identity().LogID }

// Adopt durably binds the node to a log, before it asks to be added to it.
func (q *Quorum) Adopt(logID protocol.UUID) error { return q.store.adopt(logID) }

// Found starts a new log with this node as its only voter, at an address. The
// caller has made sure that no other controller has one.
func (q *Quorum) Found(address string) error {
	if err := q.Adopt(protocol.NewUUID()); err != nil {
		return err
	}
	self := Member{ID: q.self.ID, Address: address}
	founder := raft.Server{Suffrage: raft.Voter, ID: self.raftID(), Address: self.raftAddress()}
	return q.raft.BootstrapCluster(raft.Configuration{Servers: []raft.Server{founder}}).Error()
}

// Serve gives Raft a connection from another member, and returns when it has ended.
func (q *Quorum) Serve(conn net.Conn) {
	// Each call would wait for the disk too, and hold its connection meanwhile.
	// Only a leader must listen on, to hear that it has been replaced.
	if q.store.stalled() && !q.Leading() {
		_ = conn.Close()
		return
	}
	q.transport.streams.serve(conn)
}

// Commit has the leader commit records that were decided against the image at
// index base. When it returns nil, the loader shows them.
func (q *Quorum) Commit(base uint64, records []byte) error {
	future := q.raft.Apply(append(binary.BigEndian.AppendUint64(nil, base), records...), 0)
	if err := future.Error(); err != nil {
		return err
	}
	q.spreadCommit()
	err, _ := future.Response().(error)
	return err
}

// CatchUp returns once a new leader's loader shows every earlier entry.
func (q *Quorum) CatchUp() error {
	defer q.spreadCommit()
	return q.raft.Barrier(0).Error()
}

// spreadCommit sends followers an empty entry, since they hear of a commit only with the next.
func (q *Quorum) spreadCommit() {
	if len(q.Members()) > 1 {
		q.raft.Barrier(0)
	}
}

// Verify returns nil if a majority still follows this node.
func (q *Quorum) Verify() error { return q.raft.VerifyLeader().Error() }

// Term returns Raft's current term.
func (q *Quorum) Term() uint64 { return q.raft.CurrentTerm() }

// CommitIndex returns the index of the last committed entry.
func (q *Quorum) CommitIndex() uint64 { return q.raft.CommitIndex() }

// Interrupt cuts the node off from the others and from its disk, so that calls
// that are waiting for Raft return.
func (q *Quorum) Interrupt() { q.interrupt() }

// Close stops Raft and closes its files.
func (q *Quorum) Close() error {
	q.interrupt()
	q.tasks.Wait()
	close(q.closed)
	q.abdication.Wait()
	if q.raft != nil {
		_ = q.raft.Shutdown().Error() // always nil
	}
	if q.transport != nil {
		q.transport.close()
	}
	if q.store == nil {
		return nil
	}
	return q.store.Close()
}
