package endtoend

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/klamm/klamm/internal/vfs"
)

// attempt is what the producer knows of one transaction.
type attempt struct {
	partitions []int32
	// offset says that it commits its own number as the group's offset.
	offset, commitAsked, commitAnswered bool
}

// cutter runs transactions on a lone broker whose power fails at a random file operation.
type cutter struct {
	*powered
	random   *rand.Rand
	survivor atomic.Pointer[vfs.Memory]
	// fused reports whether the power has failed.
	fused    func() bool
	cuts     int
	attempts []*attempt
}

func (c *cutter) arm() {
	disk, luck := c.disk(1), rand.New(rand.NewPCG(c.random.Uint64(), 0))
	if c.random.IntN(4) == 0 {
		luck = nil
	}
	var left atomic.Int64
	left.Store(1 + c.random.Int64N(60))
	disk.Intercept(func(vfs.Op, string) error {
		if left.Add(-1) == 0 {
			c.survivor.Store(disk.AfterPowerCut(luck))
		}
		return nil
	})
	c.fused = func() bool { return left.Load() <= 0 }
}

// step makes a request. If the power has failed by its end, the producer has had
// no answer, and either asks again or dies. It reports whether the request succeeded.
func (c *cutter) step(request func() error) bool {
	for {
		producerID, epoch, sequences := c.producerID, c.epoch, maps.Clone(c.sequences)
		err := request()
		if !c.fused() {
			return err == nil
		}
		c.until("the disk is copied", func() bool { return c.survivor.Load() != nil })
		c.restartOn(map[int32]*vfs.Memory{1: c.survivor.Swap(nil)})
		c.cuts++
		c.arm()
		c.producerID, c.epoch, c.sequences = producerID, epoch, sequences
		if c.random.IntN(3) == 0 {
			return false
		}
	}
}

func (c *cutter) transact() bool {
	a, number := &attempt{offset: c.random.IntN(2) == 0}, len(c.attempts)
	c.attempts = append(c.attempts, a)
	for _, index := range c.random.Perm(partitions)[:1+c.random.IntN(partitions)] {
		partition := int32(index)
		a.partitions = append(a.partitions, partition)
		if c.flow == older && !c.step(func() error { return c.add(partition) }) || !c.step(func() error { return c.send(partition, strconv.Itoa(number)) }) {
			return false
		}
	}
	if a.offset && !c.step(func() error { return c.commitOffsetTo(int64(number)) }) {
		return false
	}
	a.commitAsked = c.random.IntN(3) > 0
	ended := c.step(func() error { return c.finish(a.commitAsked) })
	a.commitAnswered = ended && a.commitAsked
	return ended
}

func TestTransactionsKeepTheirOutcomesThroughRandomPowerCuts(t *testing.T) {
	t.Parallel()
	t.Logf("replay with: go test ./broker/internal/endtoend -run RandomPowerCuts -seed %d", *seed)
	eachFlow(t, func(t *testing.T, f flow) {
		t.Run("syncing", func(t *testing.T) {
			t.Parallel()
			cutAtRandom(t, f, syncing, nil)
		})
		for _, flushed := range [][]string{nil, {topic}, {states}, {offsets}, {topic, offsets}} {
			t.Run(fmt.Sprint("flushing", flushed), func(t *testing.T) {
				t.Parallel()
				cutAtRandom(t, f, relaxed, flushed)
			})
		}
	})
}

func cutAtRandom(t *testing.T, f flow, syncAcks bool, flushed []string) {
	c := &cutter{powered: startPowered(t, f, 1, 1, syncAcks, flushed...), random: rand.New(rand.NewPCG(*seed, uint64(len(t.Name()))))}
	for c.arm(); c.cuts < 8; {
		for ready := c.transact(); !ready; {
			ready = c.step(func() error { return c.init(minute, -1, -1) })
		}
	}
	c.cutPower(nil)
	require.NoError(t, c.init(minute, -1, -1))

	var stored, visible [partitions][]string
	for partition := range int32(partitions) {
		visible[partition] = c.stable(partition)
		stored[partition], _ = c.read(partition, kgo.ReadUncommitted())
	}
	offset := c.stableOffset()
	keeps := func(name string) bool { return syncAcks || slices.Contains(flushed, name) }
	require.True(t, offset < 0 || c.attempts[offset].commitAsked, "offset %d was never committed", offset)
	for number, a := range c.attempts {
		value := strconv.Itoa(number)
		seen := slices.ContainsFunc(visible[:], func(values []string) bool { return slices.Contains(values, value) })
		require.True(t, a.commitAsked || !seen, "transaction %d was never committed", number)

		decisionKept := f == older || keeps(states) || keeps(topic) || a.offset && keeps(offsets)
		if !decisionKept || !a.commitAnswered && !seen && offset != int64(number) {
			continue
		}
		for _, partition := range a.partitions {
			if keeps(topic) || slices.Contains(stored[partition], value) {
				require.Contains(t, visible[partition], value, "committed transaction %d, partition %d", number, partition)
			}
		}
		if a.offset && keeps(offsets) {
			require.GreaterOrEqual(t, offset, int64(number))
		}
	}
}
