package doctor

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
)

// about is a finding about the group and the topic.
func about(kind, evidence string) finding {
	return finding{Kind: kind, Group: group, Topic: topic, Evidence: evidence}
}

func (f finding) in(partition int32) finding { f.Partition = &partition; return f }

var progressCases = map[string]func(*testing.T){
	"falling-behind in small polls": func(t *testing.T) {
		w := newWard(t, 2)
		w.trickle()
		client := w.member()
		w.repeat(func(ctx context.Context) { client.PollRecords(ctx, 5); w.pause(200 * time.Millisecond) })
		r := w.expect(about("falling-behind", `\d+ records a second are produced`))
		require.Equal(t, "never", r.Groups[0].CatchUpSeconds)
		require.Greater(t, r.Groups[0].ProduceRate, r.Groups[0].ConsumeRate)
	},
	"falling-behind in ever longer polls": func(t *testing.T) {
		w := newWard(t, 1)
		w.produce(2, 40*time.Millisecond, spread)
		w.consume(w.member(), func(*kgo.Record) { w.pause(100 * time.Millisecond) })
		w.expect(about("falling-behind", "lag has grown"))
	},
	"falling-behind in long and short polls by turns": func(t *testing.T) {
		w := newWard(t, 1)
		w.fill(30)
		w.produce(2, 40*time.Millisecond, spread)
		w.consume(w.member(), func(*kgo.Record) { w.pause(100 * time.Millisecond) })
		w.expect(about("falling-behind", "lag has grown"))
	},
	"falling-behind after a slow first poll": func(t *testing.T) {
		w := newWard(t, 1)
		w.fill(200)
		w.produce(2, 40*time.Millisecond, spread)
		w.consume(w.member(), func(*kgo.Record) { w.pause(100 * time.Millisecond) })
		w.expect(about("falling-behind", "lag has grown"))
	},
	"falling-behind with a backlog in several partitions": func(t *testing.T) {
		w := newWard(t, 3)
		w.fill(3000)
		w.trickle()
		client := w.member()
		w.repeat(func(ctx context.Context) { client.PollRecords(ctx, 4); w.pause(200 * time.Millisecond) })
		w.expect(about("falling-behind", "lag has grown"))
	},

	"slow-first-poll": func(t *testing.T) {
		w := newWard(t, 1)
		w.trickle()
		require.NoError(t, w.member(kgo.RebalanceTimeout(5*time.Minute)).PollRecords(t.Context(), 1).Err())
		w.expect(about("slow-first-poll", "without committing any; it has asked for up to 5 min"))
	},
	"silent-member": func(t *testing.T) {
		w := newWard(t, 1)
		w.trickle()
		// A static member goes without a word, as a killed one does.
		client := w.member(kgo.InstanceID("killed"))
		require.NoError(t, client.CommitRecords(t.Context(), client.PollRecords(t.Context(), 1).Records()...))
		client.Close()
		w.expect(about("silent-member", `has not been heard from for \d+ s`))
	},

	"stuck-partition with a handler that hangs": func(t *testing.T) {
		w := newWard(t, 1)
		w.produce(1, 100*time.Millisecond, spread)
		w.consume(w.member(), func(r *kgo.Record) {
			if r.Offset == 3 {
				w.pause(time.Hour)
			}
		})
		w.expect(about("stuck-partition", `past offset [0-3] `).in(0))
	},
	"stuck-partition that hangs in a backlog": func(t *testing.T) {
		w := newWard(t, 1)
		w.fill(200)
		client := w.member(kgo.DisableAutoCommit())
		for range 42 {
			require.NoError(t, client.CommitRecords(t.Context(), client.PollRecords(t.Context(), 1).Records()...))
		}
		w.expect(about("stuck-partition", `past offset 42 `).in(0))
	},
	"stuck-partition that seeks back": func(t *testing.T) {
		w := newWard(t, 1)
		w.trickle()
		client := w.member()
		w.repeat(func(ctx context.Context) {
			for record := range client.PollFetches(ctx).RecordsAll() {
				if record.Offset == 42 {
					w.pause(500 * time.Millisecond)
					client.SetOffsets(map[string]map[int32]kgo.EpochOffset{topic: {0: {Epoch: record.LeaderEpoch, Offset: 42}}})
					return
				}
			}
		})
		w.expect(about("stuck-partition", `past offset 42 `).in(0))
	},
	"stuck-partition that is paused": func(t *testing.T) {
		w := newWard(t, 3)
		w.trickle()
		client := w.member(kgo.ServerSideBalancer())
		w.consume(client, func(r *kgo.Record) {
			if r.Partition == 1 && r.Offset == 5 {
				client.PauseFetchPartitions(map[string][]int32{topic: {1}})
			}
		})
		r := w.expect(about("stuck-partition", `past offset \d+ `).in(1))
		require.Len(t, r.Findings, 1)
	},
	"stuck-partition that is paused from the start": func(t *testing.T) {
		w := newWard(t, 2)
		w.trickle()
		client := w.member()
		client.PauseFetchPartitions(map[string][]int32{topic: {1}})
		w.consume(client, quickly)
		w.expect(about("stuck-partition", `past offset \d+ `).in(1))
	},

	"late-commits that never come": func(t *testing.T) {
		w := newWard(t, 3)
		w.trickle()
		w.consume(w.member(kgo.DisableAutoCommit()), quickly)
		w.expect(about("late-commits", `committed nothing .* replay up to \d+ records in`))
	},
	"late-commits after one": func(t *testing.T) {
		w := newWard(t, 1)
		w.trickle()
		client := w.member(kgo.DisableAutoCommit())
		require.NoError(t, client.CommitRecords(t.Context(), client.PollRecords(t.Context(), 1).Records()...))
		w.consume(client, quickly)
		w.expect(about("late-commits", `last commit, of offset 1,`).in(0))
	},
	"late-commits at the end of a backlog": func(t *testing.T) {
		w := newWard(t, 1)
		w.fill(1000)
		w.visit()
		w.consume(w.member(kgo.AutoCommitInterval(time.Hour)), quickly)
		w.expect(about("late-commits", `replay up to 999 records`).in(0))
	},
}
