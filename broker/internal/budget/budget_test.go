package budget

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

const mib = 1 << 20

func newBudget() *Budget {
	return New(Limits{RequestBytes: 64 * mib, ConnectionBytes: 64 * mib, Sockets: 96})
}

// client holds one share, until it is evicted.
type client struct {
	*Account
	share   Share
	evicted context.Context
}

func connect(t *testing.T, b *Budget, kind Kind, bytes int) *client {
	c := new(client)
	evicted, evict := context.WithCancelCause(t.Context())
	account, err := b.Open(kind, PlainBytes, evict)
	require.NoError(t, err)
	c.Account, c.share, c.evicted = account, account.Share(), evicted
	require.NoError(t, c.share.Take(evicted, bytes))
	context.AfterFunc(evicted, func() {
		c.share.Release()
		c.Close()
	})
	return c
}

func TestLargeRequestsLeaveRoomForSmallOnesAndForNodes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, start := newBudget(), time.Now()
		connect(t, b, Client, 100*mib)
		connect(t, b, Client, mib)
		connect(t, b, Client, 50_000)
		connect(t, b, Node, 5*mib)
		require.Zero(t, time.Since(start))
		require.ErrorIs(t, connect(t, b, Client, 0).share.Take(t.Context(), 5*mib), ErrNoRoom)
	})
}

func TestOnlyTheLongestStalledHolderIsClosed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBudget()
		elsewhere, oldest := connect(t, b, Client, mib), connect(t, b, Client, 8*mib)
		elsewhere.Writing.Begin()
		moving, newer := connect(t, b, Client, 8*mib), connect(t, b, Client, 8*mib)
		moving.Writing.Begin()
		time.Sleep(time.Second)
		oldest.Reading.Begin()
		time.Sleep(time.Second)
		newer.Writing.Begin()
		overdrawer := connect(t, b, Client, 3*mib)
		time.Sleep(time.Minute)
		oldest.Reading.Moved(100)
		moving.Writing.Moved(ProgressBytes)
		require.NoError(t, oldest.evicted.Err(), "nobody needs its memory yet")

		connect(t, b, Client, 3*mib)
		require.Error(t, oldest.evicted.Err())
		for _, c := range []*client{elsewhere, moving, newer, overdrawer} {
			require.NoError(t, c.evicted.Err())
		}
	})
}

func TestClientThatCameBeforeACrowdDoesNotWaitForAllOfIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBudget()
		regular := connect(t, b, Client, 0)
		var crowd sync.WaitGroup
		for i := range 60 {
			c := connect(t, b, Client, 0)
			crowd.Go(func() {
				time.Sleep(time.Duration(i) * time.Millisecond)
				if c.share.Take(t.Context(), 20*mib) == nil {
					time.Sleep(time.Second)
					c.share.Release()
				}
			})
		}
		time.Sleep(30 * time.Millisecond)
		start := time.Now()
		require.NoError(t, regular.share.Take(t.Context(), 20*mib))
		require.Less(t, time.Since(start), 3*time.Second)
		regular.share.Release()
		crowd.Wait()
	})
}

func TestWaitingInAQueueThatMovesIsNoStall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBudget()
		var clients sync.WaitGroup
		for range 50 {
			c := connect(t, b, Client, 0)
			clients.Go(func() {
				work := c.Share()
				if err := errors.Join(c.share.Take(c.evicted, mib), work.Take(c.evicted, 20*mib)); err != nil {
					t.Error(context.Cause(c.evicted))
				}
				time.Sleep(500 * time.Millisecond)
				work.Release()
				c.share.Release()
			})
		}
		clients.Wait()
	})
}

func TestAnyMixOfSharesFinishesAndLeavesNothing(t *testing.T) {
	for seed := range uint64(20) {
		synctest.Test(t, func(t *testing.T) {
			b := newBudget()
			var clients sync.WaitGroup
			for id := range uint64(40) {
				c, random := connect(t, b, Client, 0), rand.New(rand.NewPCG(seed, id))
				clients.Go(func() {
					for range 10 {
						frame, work := c.Share(), c.Share()
						for _, share := range []*Share{&frame, &frame, &work} {
							if err := share.Take(t.Context(), random.IntN(1<<(12+random.IntN(14)))); err != nil {
								t.Errorf("seed %d: %v", seed, err)
							}
							time.Sleep(time.Duration(random.IntN(3)) * time.Millisecond)
						}
						if random.IntN(4) == 0 {
							work.Park()
						}
						frame.Release()
						work.Release()
					}
				})
			}
			clients.Wait()
			require.Zero(t, b.Used(), "seed %d", seed)
		})
	}
}

func TestSharesAllocateNothingWhileThereIsRoom(t *testing.T) {
	share := connect(t, newBudget(), Client, 0).Share()
	require.Zero(t, testing.AllocsPerRun(100, func() {
		share.Set(64 << 10)
		share.Try(mib)
		share.Release()
	}))
}

func TestClientsLeaveSocketsForHTTPAndForNodes(t *testing.T) {
	for sockets, want := range map[int]struct{ clients, others int }{96: {72, 12}, 5600: {5122, 239}} {
		b := New(Limits{ConnectionBytes: 1 << 30, Sockets: sockets})
		fill := func(kind Kind) (accounts []*Account) {
			for {
				account, err := b.Open(kind, PlainBytes, nil)
				if err != nil {
					require.ErrorContains(t, err, "ulimit -n")
					return accounts
				}
				accounts = append(accounts, account)
			}
		}
		clients := fill(Client)
		require.Len(t, clients, want.clients)
		require.Len(t, fill(HTTP), want.others)
		require.Len(t, fill(Node), want.others)
		clients[0].Close()
		clients[0].Close()
		require.Len(t, fill(Client), 1)
	}
}

func TestConnectionsAreRefusedOnceTheirMemoryIsTaken(t *testing.T) {
	b := New(Limits{ConnectionBytes: 8 * TLSBytes, Sockets: 1000})
	for range 6 {
		_, err := b.Open(Client, TLSBytes, nil)
		require.NoError(t, err)
	}
	_, err := b.Open(Client, TLSBytes, nil)
	require.ErrorContains(t, err, "memory limit")
}
