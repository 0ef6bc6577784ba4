package offsetreset_test

import (
	"context"
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/internal/lag"
	"github.com/klamm/klamm/internal/offsetreset"
	"github.com/klamm/klamm/protocol"
)

var (
	committed = protocol.TopicPartition{Topic: "t", Partition: 0}
	fresh     = protocol.TopicPartition{Topic: "t", Partition: 1}
	classic   = offsetreset.Group{ID: "g", Type: protocol.ClassicGroup}
)

// cluster has logs from 10 to 50, in which a record's timestamp is its offset.
type cluster struct {
	offsets offsetreset.Offsets
	refusal error
	sent    []string
}

func (*cluster) ListLogs(_ context.Context, partitions []protocol.TopicPartition, timestampMs int64) (logs []offsetreset.Log, _ error) {
	log := offsetreset.Log{Log: lag.Log{Start: 10, LastStable: 40, HighWatermark: 50}, AtTime: -1}
	if timestampMs >= 0 && timestampMs < 50 {
		log.AtTime = max(timestampMs, 10)
	}
	for range partitions {
		logs = append(logs, log)
	}
	return logs, nil
}

func (c *cluster) GroupOffsets(context.Context, offsetreset.Group) (offsetreset.Offsets, error) {
	return c.offsets, nil
}

func (c *cluster) CommitOffsets(context.Context, string, []offsetreset.Move) error {
	c.sent = append(c.sent, "commit")
	return c.refusal
}

func (c *cluster) AlterShareOffsets(context.Context, string, []offsetreset.Move) error {
	c.sent = append(c.sent, "alter")
	return c.refusal
}

func TestPlannedOffsetsLieWithinTheLog(t *testing.T) {
	t.Parallel()
	c := &cluster{offsets: offsetreset.Offsets{committed: 20}}
	for position, want := range map[offsetreset.Position]int64{
		{Origin: offsetreset.FromStart}:                           10,
		{Origin: offsetreset.FromEnd}:                             50,
		{Origin: offsetreset.FromEnd, Committed: true}:            40,
		{Origin: offsetreset.FromZero, Distance: 3}:               10,
		{Origin: offsetreset.FromZero, Distance: 30}:              30,
		{Origin: offsetreset.FromCommit, Distance: -5}:            15,
		{Origin: offsetreset.FromCommit, Distance: math.MaxInt64}: 50,
		{Origin: offsetreset.FromCommit, Distance: math.MinInt64}: 10,
		{Origin: offsetreset.FromTime, Time: time.UnixMilli(-1)}:  10,
		{Origin: offsetreset.FromTime, Time: time.UnixMilli(25)}:  25,
		{Origin: offsetreset.FromTime, Time: time.UnixMilli(99)}:  50,
	} {
		plan, err := offsetreset.NewPlan(t.Context(), c, classic, nil, position)
		require.NoError(t, err)
		assert.Equal(t, []offsetreset.Move{{TopicPartition: committed, From: new(int64(20)), To: want, LogStart: 10, HighWatermark: 50}}, plan.Moves, "%+v", position)
	}
	assert.Empty(t, c.sent)
}

func TestPlanNeedsOffsetsToFindPartitionsOrToShift(t *testing.T) {
	t.Parallel()
	_, err := offsetreset.NewPlan(t.Context(), &cluster{}, classic, nil, offsetreset.Position{})
	assert.ErrorIs(t, err, offsetreset.ErrNothingCommitted)

	shift := offsetreset.Position{Origin: offsetreset.FromCommit, Distance: 1}
	c := &cluster{offsets: offsetreset.Offsets{committed: 20}}
	_, err = offsetreset.NewPlan(t.Context(), c, classic, []protocol.TopicPartition{fresh, committed, fresh}, shift)
	assert.EqualError(t, err, "partition t-1: the group has no offset to shift")
}

func TestGroupTypeChoosesTheRequest(t *testing.T) {
	t.Parallel()
	c := &cluster{}
	execute := func(kind protocol.GroupType) error {
		return offsetreset.Plan{Group: offsetreset.Group{ID: "g", Type: kind}}.Execute(t.Context(), c)
	}
	assert.NoError(t, execute(protocol.ConsumerGroup))
	assert.NoError(t, execute(protocol.ShareGroup))
	assert.ErrorContains(t, execute(protocol.ListedGroupType("Future")), `"future"`)
	assert.Equal(t, []string{"commit", "alter"}, c.sent)

	c.refusal = kerr.UnknownMemberID
	assert.ErrorIs(t, execute(protocol.ClassicGroup), offsetreset.ErrHasMembers)
}

func TestAPinnedPlanHasWhatWasShownOrIsOutdated(t *testing.T) {
	pin := func(from *int64, to int64) (int64, error) {
		plan, err := offsetreset.NewPlan(t.Context(), &cluster{offsets: offsetreset.Offsets{committed: 20}}, classic, nil, offsetreset.Position{})
		assert.NoError(t, err)
		err = plan.Pin(map[protocol.TopicPartition]offsetreset.Move{committed: {From: from, To: to}})
		return plan.Moves[0].To, err
	}
	to, err := pin(new(int64(20)), 33)
	assert.NoError(t, err)
	assert.EqualValues(t, 33, to)
	for _, shown := range []offsetreset.Move{{To: 33}, {From: new(int64(19)), To: 33}, {From: new(int64(20)), To: 9}, {From: new(int64(20)), To: 51}} {
		_, err := pin(shown.From, shown.To)
		assert.ErrorIs(t, err, offsetreset.ErrOutdated)
	}
}
