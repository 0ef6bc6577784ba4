package active

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/controller"
	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/protocol"
)

// queue starts the calls, in order, while Raft seems busy. They run on from release, and have returned after wait.
func (c *loneController) queue(calls ...func()) (release, wait func()) {
	c.active.turn <- struct{}{}
	var running sync.WaitGroup
	for _, call := range calls {
		running.Go(call)
		synctest.Wait()
	}
	return func() { <-c.active.turn }, running.Wait
}

// countEntries runs calls that have all queued up, and returns how many entries they took.
func (c *loneController) countEntries(calls ...func()) int {
	before := c.image().Index()
	release, wait := c.queue(calls...)
	release()
	wait()
	update, err := c.options.Loader.After(c.ctx, before)
	require.NoError(c.t, err)
	return len(update.Entries)
}

func takeProducerID(c controller.Controller) ([]metadata.Record, error) {
	return []metadata.Record{&metadata.ProducerIDsRecord{Next: c.Image.NextProducerID() + 1}}, nil
}

// succeeds returns a call that makes a decision, and finds it committed.
func (c *loneController) succeeds(decide decision) func() {
	return func() {
		before := c.image().Index()
		outcome, err := c.active.decide(c.ctx, decide)
		assert.NoError(c.t, err)
		assert.Greater(c.t, outcome.Index, before)
		assert.GreaterOrEqual(c.t, c.image().Index(), outcome.Index)
	}
}

func createOrders() *kmsg.CreateTopicsRequest {
	request := kmsg.NewPtrCreateTopicsRequest()
	request.Topics = []kmsg.CreateTopicsRequestTopic{{Topic: "orders", NumPartitions: 1, ReplicationFactor: 1}}
	return request
}

func TestWaitingDecisionsShareARoundAndSeeEachOther(t *testing.T) {
	for decisions, rounds := range map[int]int{100: 1, maxRoundDecisions: 1, 2*maxRoundDecisions + 1: 3} {
		synctest.Test(t, func(t *testing.T) {
			c := startLoneController(t)
			require.Equal(t, rounds, c.countEntries(slices.Repeat([]func(){c.succeeds(takeProducerID)}, decisions)...))
			require.EqualValues(t, decisions, c.image().NextProducerID())
		})
	}
}

func TestRoundEndsAtItsBoundInBytes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := startLoneController(t)
		half := c.succeeds(func(controller.Controller) ([]metadata.Record, error) {
			values := map[string]string{"large": strings.Repeat("x", maxRoundBytes/2)}
			return []metadata.Record{&metadata.ConfigRecord{Kind: kmsg.ConfigResourceTypeGroupConfig, Values: values}}, nil
		})
		require.Equal(t, 2, c.countEntries(half, half, half))
	})
}

func TestFailedDecisionLeavesItsRoundWhole(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := startLoneController(t)
		fails := func(want string, decide decision) func() {
			return func() {
				_, err := c.active.decide(c.ctx, decide)
				assert.ErrorContains(t, err, want)
				assert.EqualValues(t, 2, c.image().NextProducerID(), "it was answered before its round had committed")
			}
		}
		require.Equal(t, 1, c.countEntries(
			c.succeeds(takeProducerID),
			fails("refused", func(controller.Controller) ([]metadata.Record, error) { return nil, errors.New("refused") }),
			fails("a bug", func(controller.Controller) ([]metadata.Record, error) { panic("a bug") }),
			fails("is not registered", func(controller.Controller) ([]metadata.Record, error) {
				return []metadata.Record{&metadata.ProducerIDsRecord{Next: 1000}, &metadata.RemoveBrokerRecord{ID: 9}}, nil
			}),
			c.succeeds(takeProducerID),
		))
	})
}

func TestRoundThatDoesNotCommitFailsAllItsDecisions(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := startLoneController(t)
		redirected := func(decide decision) func() {
			return func() {
				_, err := c.active.decide(c.ctx, decide)
				assert.ErrorIs(t, err, kerr.NotController)
			}
		}
		release, wait := c.queue(redirected(takeProducerID), redirected(func(controller.Controller) ([]metadata.Record, error) {
			// An entry that overtakes the round makes it void.
			assert.NoError(t, c.options.Quorum.Commit(c.image().Index(), metadata.Encode([]metadata.Record{&metadata.ProducerIDsRecord{}})))
			return nil, errors.New("refused on the strength of a decision that never took effect")
		}))
		release()
		wait()
		require.Zero(t, c.image().NextProducerID())
	})
}

func TestRegistrationsThatWaitTogetherGetDifferentEpochs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := startLoneController(t)
		var epochs []int64
		register := func(id int32) func() {
			return c.succeeds(func(c controller.Controller) ([]metadata.Record, error) {
				records, epoch, err := c.Register(metadata.Broker{ID: id, Incarnation: protocol.NewUUID()}, controller.Disks{}, 0)
				epochs = append(epochs, epoch)
				return records, err
			})
		}
		unregister := c.succeeds(func(controller.Controller) ([]metadata.Record, error) {
			return []metadata.Record{&metadata.RemoveBrokerRecord{ID: 2}}, nil
		})
		c.countEntries(register(2), unregister, register(2), register(3))
		require.Len(t, epochs, 3)
		require.IsIncreasing(t, epochs)
	})
}

func TestNameThatIsFreedInARoundIsNotTakenInIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := startLoneController(t)
		broker := c.addBroker(2)
		serveLatest := func() {
			_, err := ReportServed.Call(c.ctx, broker, c.image().Index())
			require.NoError(t, err)
		}
		asks := func(request kmsg.Request) func() {
			return func() {
				_, err := ask(c.ctx, broker, request)
				assert.NoError(t, err)
			}
		}
		asks(createOrders())()
		serveLatest()

		deletion := kmsg.NewPtrDeleteTopicsRequest()
		deletion.Topics = []kmsg.DeleteTopicsRequestTopic{{Topic: new("orders")}}
		release, wait := c.queue(asks(deletion), asks(createOrders()))
		release()
		synctest.Wait()
		assert.Nil(t, c.image().Topic("orders"), "the broker still serves the old one")
		serveLatest()
		wait()
		require.NotNil(t, c.image().Topic("orders"))
	})
}

func TestReadsDoNotWaitForARound(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := startLoneController(t)
		broker := c.addBroker(2)
		release, wait := c.queue(c.succeeds(takeProducerID))
		defer wait()
		defer release()
		ctx, cancel := context.WithTimeout(c.ctx, time.Second)
		defer cancel()

		latest, err := ReadIndex.Call(ctx, broker, struct{}{})
		require.NoError(t, err)
		require.Equal(t, c.image().Index(), latest.Index)
		validation := createOrders()
		validation.ValidateOnly = true
		for _, request := range []kmsg.Request{kmsg.NewPtrDescribeQuorumRequest(), kmsg.NewPtrListPartitionReassignmentsRequest(), validation} {
			_, err := ask(ctx, broker, request)
			require.NoError(t, err, kmsg.NameForKey(request.Key()))
		}
		require.Equal(t, latest.Index, c.image().Index())
	})
}
