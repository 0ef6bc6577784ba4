package endtoend

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker"
)

func (p *process) repairControllers(lostBrokers ...int32) (originals string) {
	originals, err := broker.RepairControllers(p.dir, lostBrokers, func(broker.Survivor) error { return nil })
	require.NoError(p.t, err)
	return originals
}

func (p *process) end() {
	p.kill()
	require.NoError(p.t, p.Close())
}

func (p *process) newProducerID() (id int64) {
	eventually(p.t, func(t *assert.CollectT) {
		response := ask[*kmsg.InitProducerIDResponse](t, p.addr, kmsg.NewPtrInitProducerIDRequest())
		require.Zero(t, response.ErrorCode)
		id = response.ProducerID
	})
	return id
}

func TestOneControllerBringsBackAClusterWhoseOthersLostTheirDisks(t *testing.T) {
	t.Parallel()
	nodes := newQuorum(t, 3, "broker,controller")
	start(t, nodes...)
	survivor := nodes[1]
	createTopic(t, survivor.addr, topic, 3, 3)
	awaitInSync(t, survivor.addr, topic, 3)
	values := produce(t, []string{survivor.addr}, topic, "before ", 30)
	for _, p := range nodes {
		p.end()
	}
	nodes[0].dir, nodes[2].dir = t.TempDir(), t.TempDir()

	require.FileExists(t, filepath.Join(survivor.repairControllers(), "raft.wal"))
	require.Empty(t, survivor.repairControllers(), "a second run has nothing to do")
	survivor.http = "127.0.0.1:0"
	start(t, nodes...)
	require.Equal(t, []string{"cluster.repaired cluster"}, happenings(siteAt(t, nil, survivor.HTTPAddr()).events("kind=cluster.repaired")))
	awaitInSync(t, survivor.addr, topic, 3)
	eventually(t, func(t *assert.CollectT) {
		require.Equal(t, []int32{1, 2, 3}, idsOf(quorumOf(t, survivor.addr).CurrentVoters))
	})
	values = append(values, produce(t, []string{nodes[0].addr}, topic, "after ", 30)...)

	survivor.stop()
	requireValues(t, []string{nodes[0].addr}, topic, values)
}

func TestARepairFromStaleMetadataKeepsLaterRecordsAndRepeatsNoID(t *testing.T) {
	t.Parallel()
	nodes := newQuorum(t, 3, "broker,controller")
	start(t, nodes...)
	stale, intact, lost := nodes[0], nodes[1], nodes[2]
	createTopic(t, stale.addr, topic, 3, 3)
	awaitInSync(t, stale.addr, topic, 3)
	values := produce(t, []string{stale.addr}, topic, "before ", 30)
	// Its metadata still has it in every ISR.
	stale.end()
	awaitInSync(t, intact.addr, topic, 2)
	values = append(values, produce(t, []string{intact.addr}, topic, "unseen ", 30)...)
	highestID := max(intact.newProducerID(), lost.newProducerID())
	before := partitionsOf(t, intact.addr, topic)
	intact.end()
	lost.end()
	require.NoError(t, os.RemoveAll(filepath.Join(intact.dir, "raft")))

	stale.repairControllers(lost.id)
	start(t, stale)
	require.Equal(t, []int32{-1, -1, -1}, leadersOf(t, stale.addr, topic))
	require.Greater(t, stale.newProducerID(), highestID)
	start(t, intact)
	awaitInSync(t, stale.addr, topic, 2)
	requireValues(t, []string{stale.addr}, topic, values)
	for i, after := range partitionsOf(t, stale.addr, topic) {
		require.Greater(t, after.LeaderEpoch, before[i].LeaderEpoch+1)
	}
}
