// Package quorum runs go.etcd.io/raft for one controller. What commits goes into
// a [loader.Loader].
//
// One goroutine owns the library's RawNode (node.go), and never waits for a disk
// or a socket. It uses the library's asynchronous storage writes: a second
// goroutine writes the log (writer.go), so a slow disk delays no heartbeat. One
// more for each other member sends its messages (transport.go).
//
// Any goroutine may call any method. Those that wait for Raft return within two
// election timeouts of losing the majority, or at once on Interrupt, and must all
// have returned before Close.
package quorum

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"
	"go.etcd.io/raft/v3/raftpb"

	"github.com/klamm/klamm/broker/internal/cluster/loader"
	"github.com/klamm/klamm/broker/internal/cluster/raftlog"
	"github.com/klamm/klamm/broker/internal/cluster/watch"
	"github.com/klamm/klamm/internal/vfs"
	"github.com/klamm/klamm/protocol"
)

var (
	errInterrupted = errors.New("the controller is stopping")
	errNotLeader   = errors.New("this controller is not the leader")
)

// Options configure a [Quorum].
type Options struct {
	NodeID int32
	Dir    string
	// Directory is this node's [Member.Directory].
	Directory protocol.UUID
	// Disk holds Dir. Nil means the operating system's.
	Disk   vfs.FS
	NoSync bool
	// Timeout is how long a leader and its followers bear each other's silence.
	Timeout time.Duration
	Loader  *loader.Loader
	// Dial returns a connection whose other end is given to that member's Serve.
	Dial func(context.Context, Member) (net.Conn, error)
	// Fail is told why Raft has stopped by itself, as on a committed entry that cannot be applied.
	Fail   func(error)
	Logger zerolog.Logger
}

// Quorum is one member of the controllers' Raft group.
type Quorum struct {
	options  Options
	self     Member
	identity atomic.Pointer[raftlog.Identity]
	log      *raftlog.Log
	writer   *writer

	// events are run by the goroutine that owns the node, which publishes the rest of this group.
	events                       chan func(*node)
	term, commitIndex, lastIndex atomic.Uint64
	members                      atomic.Pointer[membership]
	leader                       *watch.Value[Member]
	lastLeader                   atomic.Pointer[Member]

	// changing is held by the one change of membership under way.
	changing chan struct{}

	ctx   context.Context
	stop  context.CancelCauseFunc
	tasks sync.WaitGroup
}

// Open starts Raft on what the directory holds, with the entries that are known
// to have committed in the loader. With nothing there, the node stays idle until
// it founds a log or a leader adds it.
func Open(options Options) (_ *Quorum, err error) {
	q := &Quorum{options: options, events: make(chan func(*node)), leader: watch.New(Member{}), changing: make(chan struct{}, 1)}
	q.lastLeader.Store(new(Member))
	q.ctx, q.stop = context.WithCancelCause(context.Background())
	defer func() {
		if err != nil {
			_ = q.Close()
			err = fmt.Errorf("opening the metadata log in %s: %w", options.Dir, err)
		}
	}()

	disk := cmp.Or(options.Disk, vfs.OS)
	if options.NoSync {
		disk = vfs.WithoutSync(disk)
	}
	if err := disk.MakeDir(options.Dir); err != nil {
		return nil, err
	}
	if q.log, err = raftlog.Open(disk, options.Dir); err != nil {
		return nil, err
	}
	if err := convertFormat1(disk, options.Dir, q.log, options.Logger); err != nil {
		return nil, err
	}
	// No other node acts on a new identity before Adopt or Found has saved it.
	identity := cmp.Or(q.log.Identity(), raftlog.Identity{Disk: protocol.NewUUID()})
	q.identity.Store(&identity)
	q.self = Member{ID: memberID(options.NodeID, identity.Disk), Directory: options.Directory}
	q.writer = newWriter(q)

	n := newNode(q)
	if err := n.handle((*node).load); err != nil {
		return nil, err
	}
	q.tasks.Go(n.run)
	q.tasks.Go(q.writer.run)
	return q, nil
}

// post has the node's goroutine run an event, unless Raft has stopped.
func (q *Quorum) post(event func(*node)) {
	select {
	case q.events <- event:
	case <-q.ctx.Done():
	}
}

// await posts an event, and waits for the one result that it sends, then or later.
func (q *Quorum) await(event func(n *node, result chan<- error)) error {
	if q.ctx.Err() != nil {
		return context.Cause(q.ctx)
	}
	result := make(chan error, 1)
	q.post(func(n *node) { event(n, result) })
	select {
	case err := <-result:
		return err
	case <-q.ctx.Done():
		return context.Cause(q.ctx)
	}
}

// query returns what the node's goroutine makes of the node, or zero if Raft has stopped.
func query[T any](q *Quorum, ask func(*node) T) T {
	var answer, none T
	if q.await(func(n *node, result chan<- error) { answer = ask(n); result <- nil }) != nil {
		return none
	}
	return answer
}

// fail stops Raft for good.
func (q *Quorum) fail(err error) {
	q.options.Fail(err)
	q.stop(err)
}

// Self returns this node as a member with no address, whether or not it has been added.
func (q *Quorum) Self() Member { return q.self }

// Empty reports whether the log has no entry.
func (q *Quorum) Empty() bool { return q.lastIndex.Load() == 0 }

// LogID returns the id of the log that the node has founded or adopted, or zero.
func (q *Quorum) LogID() protocol.UUID { return q.identity.Load().LogID }

// Adopt durably binds the node to a log, before it asks to be added to it.
func (q *Quorum) Adopt(logID protocol.UUID) error {
	if q.LogID() == logID {
		return nil
	}
	return q.bind(logID, raftlog.Update{})
}

// bind saves a log's id, together with an update.
func (q *Quorum) bind(logID protocol.UUID, update raftlog.Update) error {
	update.Identity = &raftlog.Identity{Disk: q.identity.Load().Disk, LogID: logID}
	if _, err := q.log.Append(update); err != nil {
		return err
	}
	if err := q.log.Sync(); err != nil {
		return err
	}
	q.identity.Store(update.Identity)
	return nil
}

// Found starts a new log with this node as its only voter, at an address. The
// caller has made sure that no other controller has one.
func (q *Quorum) Found(address string) error {
	first, err := changeEntry(1, 1, nil, changeContext{Members: membership{{ID: q.self.ID, Address: address, Voter: true, Directory: q.self.Directory}}})
	if err != nil {
		return err
	}
	state := &raftpb.HardState{Term: first.Term, Commit: first.Index}
	if err := q.bind(protocol.NewUUID(), raftlog.Update{Entries: []*raftpb.Entry{first}, HardState: state}); err != nil {
		return err
	}
	return q.await(func(n *node, result chan<- error) { result <- n.handle((*node).load) })
}

// Commit has the leader commit records that were decided against the image at
// index base. When it returns nil, the loader shows them.
func (q *Quorum) Commit(base uint64, records []byte) error {
	command := append(binary.BigEndian.AppendUint64(nil, base), records...)
	return q.await(func(n *node, result chan<- error) {
		n.propose(raftpb.EntryNormal, result, func() error { return n.raft.Propose(command) })
	})
}

// Verify returns nil if a majority followed this node at some time during the
// call. The loader then shows all that had committed before the call. Concurrent
// calls share a round of heartbeats, and none writes to a disk.
func (q *Quorum) Verify() error {
	return q.await(func(n *node, result chan<- error) { n.read(waiter{n.termStart, result}) })
}

// CatchUp is Verify, but also waits for every entry that is still being committed.
func (q *Quorum) CatchUp() error {
	return q.await(func(n *node, result chan<- error) { n.read(waiter{q.lastIndex.Load(), result}) })
}

// Term returns Raft's current term.
func (q *Quorum) Term() uint64 { return q.term.Load() }

// CommitIndex returns the index of the last committed entry.
func (q *Quorum) CommitIndex() uint64 { return q.commitIndex.Load() }

// Interrupt cuts the node off from the others and from its disk, so that calls
// that are waiting for Raft return.
func (q *Quorum) Interrupt() { q.stop(errInterrupted) }

// Close stops Raft and closes its files.
func (q *Quorum) Close() error {
	q.Interrupt()
	q.tasks.Wait()
	if q.log == nil {
		return nil
	}
	return q.log.Close()
}
