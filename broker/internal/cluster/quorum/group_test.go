package quorum

import (
	"context"
	"errors"
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rs/zerolog"
	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/broker/internal/cluster/link"
	"github.com/klamm/klamm/broker/internal/cluster/loader"
	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/internal/vfs"
	"github.com/klamm/klamm/protocol"
)

const logDir = "/raft"

// group is members on disks and a network in memory. A member's node id is its index.
type group struct {
	timeout time.Duration
	members [5]*Quorum
	disks   [5]*vfs.Memory
	// stop closes each member, once.
	stop    [5]func()
	network link.Memory
	// cutOff members can neither send nor be sent to.
	cutOff [5]atomic.Bool
	// latency is the time that each write to the network takes.
	latency atomic.Int64
	fail    func(error)
}

func newGroup(t *testing.T, timeout time.Duration) *group {
	return &group{timeout: timeout, fail: func(err error) { t.Error(err) }}
}

// cuttable is a connection that fails while either end is cut off.
type cuttable struct {
	net.Conn
	from, to *atomic.Bool
	latency  *atomic.Int64
}

func (c cuttable) Write(data []byte) (int, error) {
	if latency := c.latency.Load(); latency > 0 {
		<-time.After(time.Duration(latency))
	}
	if c.from.Load() || c.to.Load() {
		return 0, errors.New("cut off")
	}
	return c.Conn.Write(data)
}

func (g *group) open(t *testing.T, id int32, disk *vfs.Memory) *Quorum {
	q, err := Open(Options{
		NodeID: id, Dir: logDir, Disk: disk, Timeout: g.timeout, Loader: loader.New(), Logger: zerolog.Nop(), Fail: g.fail,
		Dial: func(ctx context.Context, to Member) (net.Conn, error) {
			conn, err := g.network.Dial(ctx, to.ID)
			return cuttable{conn, &g.cutOff[id], &g.cutOff[to.NodeID()], &g.latency}, err
		},
	})
	require.NoError(t, err)
	stopListening := g.network.Listen(q.Self().ID, q.Serve)
	g.members[id], g.disks[id], g.stop[id] = q, disk, sync.OnceFunc(func() {
		require.NoError(t, q.Close())
		stopListening()
	})
	t.Cleanup(g.stop[id])
	return q
}

// newDisk returns a disk on which the log's directory is durable.
func newDisk(t *testing.T) *vfs.Memory {
	disk := vfs.NewMemory()
	require.NoError(t, errors.Join(disk.MakeDir(logDir), disk.SyncDir("/")))
	return disk
}

// newLone returns a group of one voter, which leads.
func newLone(t *testing.T, timeout time.Duration) *group {
	g := newGroup(t, timeout)
	first := g.open(t, 0, newDisk(t))
	require.NoError(t, first.Found("first"))
	first.Hurry(t.Context())
	return g
}

// newTrio returns a group of three voters, led by the first.
func newTrio(t *testing.T, timeout time.Duration) *group {
	g := newLone(t, timeout)
	g.enlist(t, 1, true)
	g.enlist(t, 2, true)
	require.True(t, g.members[0].Leading())
	return g
}

// enlist has the first member add a new one.
func (g *group) enlist(t *testing.T, id int32, voter bool) *Quorum {
	q := g.open(t, id, newDisk(t))
	require.NoError(t, q.Adopt(g.members[0].LogID()))
	require.NoError(t, g.members[0].Add(Member{ID: q.Self().ID, Voter: voter}))
	synctest.Wait()
	return q
}

func (g *group) requireSuccessor(t *testing.T) *Quorum {
	successor, _ := g.members[1].Leader()
	require.Positive(t, successor.NodeID())
	require.NoError(t, g.members[successor.NodeID()].CatchUp())
	return g.members[successor.NodeID()]
}

func topicRecords(name string) []byte {
	return metadata.Encode([]metadata.Record{&metadata.TopicRecord{Name: name, ID: protocol.NewUUID()}})
}

func createTopic(leader *Quorum, name string) error {
	return leader.Commit(leader.options.Loader.Image().Index(), topicRecords(name))
}

func hasTopic(q *Quorum, name string) bool { return q.options.Loader.Image().Topic(name) != nil }
