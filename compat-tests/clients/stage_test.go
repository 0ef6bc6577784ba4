package clients

import (
	"context"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/klamm/klamm/compat-tests/internal/rig"
)

// stage is one scenario being played by one client. Its name is free to use for a topic and a group.
type stage struct {
	*testing.T
	broker *broker
	drive  driver
	name   string
}

func (s *stage) await(what string, ready func() bool) {
	s.Helper()
	s.broker.AwaitIn(s, what, ready)
}

func (s *stage) createTopic(name string, partitions int32) {
	_, err := s.broker.admin.CreateTopic(s.Context(), partitions, 1, nil, name)
	require.NoError(s, err)
	s.await("leaders for "+name, func() bool {
		ends, err := s.broker.admin.ListEndOffsets(s.Context(), name)
		return err == nil && ends.Error() == nil && len(ends[name]) == int(partitions)
	})
}

// complete fills in what a job leaves out.
func (s *stage) complete(j job) job {
	if j.Bootstrap == "" {
		j.Bootstrap = s.broker.Addr
	}
	if j.Codec == "" {
		j.Codec = "none"
	}
	j.Topic, j.Group = s.name, s.name
	return j
}

// do has the client do a job, and returns what it emitted.
func (s *stage) do(j job) []record { return s.doWith(s.drive, j) }

// check does a job with franz-go, to set up or verify the work of the client.
func (s *stage) check(j job) []record { return s.doWith(franzGo, j) }

func (s *stage) doWith(drive driver, j job) (emitted []record) {
	s.Helper()
	ctx, cancel := context.WithTimeout(s.Context(), rig.Patience)
	defer cancel()
	require.NoError(s, drive(ctx, s.complete(j), func(r record) {
		if len(r.Headers) == 0 {
			r.Headers = nil
		}
		emitted = append(emitted, r)
	}))
	require.NoError(s, ctx.Err())
	return emitted
}

func (s *stage) seed(records ...*kgo.Record) {
	client := rig.Client(s, []string{s.broker.Addr}, kgo.DefaultProduceTopic(s.name), kgo.RecordPartitioner(kgo.ManualPartitioner()))
	require.NoError(s, client.ProduceSync(s.Context(), records...).FirstErr())
}

// member is a client in the stage's group, running until it leaves.
type member struct {
	leave  func()
	mutex  sync.Mutex
	values []string
}

func (s *stage) join() *member {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	m := &member{leave: func() { cancel(); running.Wait() }}
	running.Go(func() {
		assert.NoError(s, s.drive(ctx, s.complete(job{Action: "join"}), func(r record) {
			m.mutex.Lock()
			defer m.mutex.Unlock()
			m.values = append(m.values, *r.Value)
		}))
	})
	s.Cleanup(m.leave)
	return m
}

func (m *member) received(value string) bool {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	return slices.Contains(m.values, value)
}

// awaitShares waits until the group is stable, with so many partitions for each member.
func (s *stage) awaitShares(shares ...int) {
	s.await("the group to settle", func() bool {
		require.False(s, s.Failed())
		groups, err := s.broker.admin.DescribeGroups(s.Context(), s.name)
		if err != nil || groups[s.name].State != "Stable" {
			return false
		}
		var held []int
		for _, m := range groups[s.name].Members {
			if assignment, ok := m.Assigned.AsConsumer(); ok && len(assignment.Topics) == 1 {
				held = append(held, len(assignment.Topics[0].Partitions))
			}
		}
		return slices.Equal(held, shares)
	})
}

func values(records []record) (texts []string) {
	for _, r := range records {
		texts = append(texts, *r.Value)
	}
	return texts
}

func withValues(texts ...string) (records []record) {
	for _, text := range texts {
		records = append(records, record{Value: &text})
	}
	return records
}
