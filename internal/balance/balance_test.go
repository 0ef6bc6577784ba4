package balance

import (
	"cmp"
	"flag"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/protocol"
)

var seed = flag.Uint64("seed", 1, "decides the random clusters")

const gigabyte = 1_000_000_000

func brokersIn(racks ...string) (c Cluster) {
	for i, rack := range racks {
		c.Brokers = append(c.Brokers, Broker{ID: int32(i + 1), Rack: rack})
	}
	return c
}

func (c *Cluster) add(count int, bytes int64, replicas ...int32) {
	for range count {
		name := protocol.TopicPartition{Topic: "t", Partition: int32(len(c.Partitions))}
		c.Partitions = append(c.Partitions, Partition{name, replicas, replicas[0], replicas, bytes})
	}
}

// shape describes a random cluster, whose partitions are all on the first used brokers.
type shape struct {
	brokers, used, racks, partitions, minReplicas, maxReplicas int
	sized                                                      bool
}

func (s shape) make(random *rand.Rand) (c Cluster) {
	for i := range s.brokers {
		c.Brokers = append(c.Brokers, Broker{ID: int32(i + 1), Rack: fmt.Sprint(random.IntN(s.racks))})
	}
	for range s.partitions {
		var replicas []int32
		for _, i := range random.Perm(s.used)[:min(s.used, s.minReplicas+random.IntN(s.maxReplicas-s.minReplicas+1))] {
			replicas = append(replicas, int32(i+1))
		}
		var bytes int64
		if s.sized {
			bytes = int64(math.Exp(random.NormFloat64()) * gigabyte)
		}
		c.add(1, bytes, replicas...)
	}
	return c
}

func eachCluster(t *testing.T, adjust func(*shape), check func(*rand.Rand, Cluster)) {
	t.Logf("-seed %d", *seed)
	random := rand.New(rand.NewPCG(*seed, 0))
	for range 300 {
		s := shape{brokers: 1 + random.IntN(9), racks: 1 + random.IntN(4), partitions: random.IntN(80), minReplicas: 1, maxReplicas: 4, sized: random.IntN(2) == 0}
		s.used = 1 + random.IntN(s.brokers)
		adjust(&s)
		check(random, s.make(random))
	}
}

func (c Cluster) after(plan Plan) Cluster {
	c.Partitions = slices.Clone(c.Partitions)
	for _, move := range plan.Moves {
		c.Partitions[move.Partition].Replicas, c.Partitions[move.Partition].ISR = move.To, move.To
	}
	for _, name := range plan.Elections {
		c.Partitions[name.Partition].Leader = c.Partitions[name.Partition].Replicas[0]
	}
	return c
}

func (c Cluster) racksOf(replicas []int32) int {
	racks := map[string]bool{}
	for _, id := range replicas {
		racks[c.Brokers[id-1].Rack] = true
	}
	return len(racks)
}

func (c Cluster) ids() []int32 { return slices.Sorted(maps.Keys(c.Loads())) }

func copies(plan Plan) (count int) {
	for _, move := range plan.Moves {
		count += len(move.Added())
	}
	return count
}

func spread(loads map[int32]Load, of func(Load) int64) int64 {
	var values []int64
	for _, load := range loads {
		values = append(values, of(load))
	}
	return slices.Max(values) - slices.Min(values)
}

func replicasOf(l Load) int64 { return int64(l.Replicas) }
func leadersOf(l Load) int64  { return int64(l.Leaders) }
func bytesOf(l Load) int64    { return l.Bytes }

func requireSound(t *testing.T, c Cluster, plan Plan) {
	for _, move := range plan.Moves {
		require.Len(t, slices.Compact(slices.Sorted(slices.Values(move.To))), len(move.From))
		require.NotEqual(t, move.From, move.To)
		for _, id := range move.Added() {
			require.False(t, c.Brokers[id-1].Closed)
		}
	}
	require.Equal(t, c.after(plan).Loads(), plan.After)
}

func TestAPlanIsSoundAndLeavesNothingToDo(t *testing.T) {
	eachCluster(t, func(*shape) {}, func(random *rand.Rand, c Cluster) {
		closed := &c.Brokers[random.IntN(len(c.Brokers))]
		closed.Closed = random.IntN(3) == 0
		plan := Even(c)
		requireSound(t, c, plan)
		require.Equal(t, plan, Even(c))
		for _, move := range plan.Moves {
			require.GreaterOrEqual(t, c.racksOf(move.To), c.racksOf(move.From))
		}
		if closed.Closed {
			require.Equal(t, plan.Before[closed.ID], plan.After[closed.ID])
		}
		require.True(t, Even(c.after(plan)).Empty())
	})
}

func TestEveryPartitionEndsOnAsManyRacksAsItCan(t *testing.T) {
	eachCluster(t, func(*shape) {}, func(_ *rand.Rand, c Cluster) {
		for _, p := range c.after(Even(c)).Partitions {
			require.Equal(t, min(len(p.Replicas), c.racksOf(c.ids())), c.racksOf(p.Replicas))
		}
	})
}

func TestNoPlanEvensOutReplicasWithFewerCopies(t *testing.T) {
	eachCluster(t, func(s *shape) { s.racks, s.sized = 1, false }, func(_ *rand.Rand, c Cluster) {
		plan, total := Even(c), 0
		var counts []int
		for _, load := range plan.Before {
			counts, total = append(counts, load.Replicas), total+load.Replicas
		}
		slices.Sort(counts)
		excess := 0
		for i, count := range counts {
			// The fullest brokers keep the remainder.
			excess += max(0, count-(total+i)/len(counts))
		}
		require.Equal(t, excess, copies(plan))
		require.LessOrEqual(t, spread(plan.After, replicasOf), int64(1))
	})
}

func TestLeadersEndEvenWhereTopicsHaveOneReplicationFactor(t *testing.T) {
	eachCluster(t, func(s *shape) { s.racks, s.maxReplicas = 1, 1+s.partitions%3; s.minReplicas = s.maxReplicas }, func(_ *rand.Rand, c Cluster) {
		require.LessOrEqual(t, spread(Even(c).After, leadersOf), int64(1))
	})
}

// A partition can be larger than a broker's fair share, so not every gap can be closed.
func TestBytesEndWithinATenthUnlessNoTradeCanHalveTheGap(t *testing.T) {
	eachCluster(t, func(s *shape) { s.racks, s.sized, s.partitions = 1, true, 20*s.brokers }, func(_ *rand.Rand, c Cluster) {
		plan := Even(c)
		require.LessOrEqual(t, spread(plan.After, replicasOf), int64(1))
		byBytes := func(a, b int32) int { return cmp.Compare(plan.After[a].Bytes, plan.After[b].Bytes) }
		fullest, emptiest, gap := slices.MaxFunc(c.ids(), byBytes), slices.MinFunc(c.ids(), byBytes), spread(plan.After, bytesOf)
		if gap <= plan.After[fullest].Bytes/10 {
			return
		}
		only := func(on, notOn int32) []Partition {
			return slices.DeleteFunc(c.after(plan).Partitions, func(p Partition) bool { return !slices.Contains(p.Replicas, on) || slices.Contains(p.Replicas, notOn) })
		}
		for _, large := range only(fullest, emptiest) {
			for _, small := range only(emptiest, fullest) {
				left := gap - 2*(large.Bytes-small.Bytes)
				require.False(t, max(left, -left) < gap/2 && large.Bytes+small.Bytes < 2*gap)
			}
		}
	})
}

func TestAReplicaWiderThanTheGapIsTradedForAMiddlingOne(t *testing.T) {
	c := brokersIn("", "")
	c.add(2, 20*gigabyte, 1)
	c.add(1, 0, 1)
	c.add(2, 12*gigabyte, 2)
	c.add(1, 0, 2)
	require.Zero(t, spread(Even(c).After, bytesOf))
}

func TestLeadersAreEvenedWithoutCopying(t *testing.T) {
	c := brokersIn("", "", "")
	c.add(9, gigabyte, 1, 2, 3)
	plan := Even(c)
	require.Len(t, plan.Moves, 6)
	require.Zero(t, copies(plan))
	require.Zero(t, spread(plan.After, leadersOf))
}

func TestAnElectionIsEnoughWhereThePreferredLeadersAreEven(t *testing.T) {
	c := brokersIn("", "")
	c.add(2, 0, 1, 2)
	c.add(2, 0, 2, 1)
	c.Partitions[2].Leader, c.Partitions[3].Leader, c.Partitions[3].ISR = 1, 1, []int32{1}
	plan := Even(c)
	require.Empty(t, plan.Moves)
	require.Equal(t, []protocol.TopicPartition{{Topic: "t", Partition: 2}}, plan.Elections)
}

func TestLargeReplicasAreTradedForSmallOnes(t *testing.T) {
	c := brokersIn("", "")
	c.add(4, gigabyte, 1)
	c.add(4, 0, 2)
	plan := Even(c)
	require.Equal(t, 4, copies(plan))
	require.Equal(t, plan.After[1], plan.After[2])
}

func TestOneHugePartitionMovesNothing(t *testing.T) {
	c := brokersIn("", "")
	c.add(1, 100*gigabyte, 1)
	c.add(99, 1_000_000, 1)
	c.add(100, 0, 2)
	require.True(t, Even(c).Empty())
}

func TestDrainMovesOnlyTheBrokersReplicas(t *testing.T) {
	eachCluster(t, func(*shape) {}, func(_ *rand.Rand, c Cluster) {
		plan, err := Drain(c, 1)
		if slices.ContainsFunc(c.Partitions, func(p Partition) bool { return len(p.Replicas) == len(c.Brokers) }) {
			require.ErrorContains(t, err, "no other broker can take")
			return
		}
		require.NoError(t, err)
		requireSound(t, c, plan)
		require.Zero(t, plan.After[1])
		require.Len(t, plan.Moves, plan.Before[1].Replicas)
		require.Equal(t, len(plan.Moves), copies(plan))
		lost := 0
		for _, move := range plan.Moves {
			require.GreaterOrEqual(t, c.racksOf(move.To), min(c.racksOf(move.From), c.racksOf(c.ids()[1:])))
			if c.racksOf(move.To) < c.racksOf(move.From) {
				lost++
			}
		}
		require.Equal(t, lost, plan.RacksLost)
	})
}

// BenchmarkEven doubles a cluster. The time for each partition should hardly grow with their number.
func BenchmarkEven(b *testing.B) {
	for _, brokers := range []int{6, 100} {
		for _, partitions := range []int{10_000, 100_000} {
			c := shape{brokers, brokers / 2, 3, partitions, 3, 3, true}.make(rand.New(rand.NewPCG(*seed, 0)))
			b.Run(fmt.Sprintf("brokers=%d/partitions=%d", brokers, partitions), func(b *testing.B) {
				for b.Loop() {
					Even(c)
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*partitions), "ns/partition")
			})
		}
	}
}
