package controller

import (
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/protocol"
)

var mirrorID = protocol.UUID{15: 7}

func (c *cluster) changeMirror(change MirrorChange) (map[string]string, error) {
	change.MirrorID = mirrorID
	records, refused, err := c.ChangeMirror(change)
	c.commit(records)
	return refused, err
}

func (c *cluster) mirrorError(change MirrorChange) error {
	_, err := c.changeMirror(change)
	return err
}

func (c *cluster) follow(name string, partitions int32, settings ...string) map[string]string {
	refused, err := c.changeMirror(MirrorChange{Topics: []SourceTopic{{Name: name, Partitions: partitions, Settings: pairs(settings)}}})
	require.NoError(c.t, err)
	return refused
}

func (c *cluster) stepTo(states ...metadata.MirrorState) {
	for _, state := range states {
		require.NoError(c.t, c.mirrorError(MirrorChange{Step: StepOf([]*metadata.Topic{c.Image.Topic("t")}, state)}))
	}
}

// withMirror has a mirror "m" of a topic "t".
func withMirror(t *testing.T) *cluster {
	c := newCluster(t, 3)
	create := MirrorChange{Create: &metadata.Mirror{Name: "m", ID: mirrorID, Client: pairs([]string{"bootstrap.servers", "old", "sasl.password", "secret"})}}
	require.NoError(t, c.mirrorError(create))
	require.NoError(t, c.mirrorError(create), "a change may be sent twice")
	require.Empty(t, c.follow("t", 1, "retention.ms", "-1"))
	return c
}

func TestMirroredTopicTakesItsShapeFromTheSourceAlone(t *testing.T) {
	c := withMirror(t)
	require.True(t, c.Image.Topic("t").ReadOnly())
	require.Len(t, c.state().Replicas, 3)
	require.ErrorIs(t, c.set(kmsg.ConfigResourceTypeTopic, "t", "retention.ms", "1"), kerr.PolicyViolation)
	require.NoError(t, c.set(kmsg.ConfigResourceTypeTopic, "t", "min.insync.replicas", "3"))
	grow := &kmsg.CreatePartitionsRequest{Topics: []kmsg.CreatePartitionsRequestTopic{{Topic: "t", Count: 5}}}
	require.Contains(t, *ask[*kmsg.CreatePartitionsResponse](c, grow).Topics[0].ErrorMessage, "mirror m")

	require.Empty(t, c.follow("t", 2, "cleanup.policy", "compact"))
	require.Len(t, c.Image.Topic("t").Partitions, 2)
	require.Equal(t, pairs([]string{"cleanup.policy", "compact", "min.insync.replicas", "3"}), c.Image.Configs(kmsg.ConfigResourceTypeTopic, "t"))

	c.stepTo(metadata.Paused, metadata.Promoting, metadata.Promoted)
	require.NoError(t, c.set(kmsg.ConfigResourceTypeTopic, "t", "retention.ms", "1"))
	require.Zero(t, ask[*kmsg.CreatePartitionsResponse](c, grow).Topics[0].ErrorCode)
}

func TestMirrorTouchesNeitherALocalTopicNorTheNameOfAPromotedOne(t *testing.T) {
	c := withMirror(t)
	require.NoError(t, c.create(newTopic("local", 1, 1)))
	before := c.Image.Topic("local")
	require.Contains(t, c.follow("local", 4, "retention.ms", "1")["local"], "exists here")
	require.Same(t, before, c.Image.Topic("local"))

	c.stepTo(metadata.Paused, metadata.Promoting, metadata.Promoted)
	c.commit([]metadata.Record{&metadata.RemoveTopicRecord{ID: c.Image.Topic("t").ID}})
	c.follow("t", 1)
	require.Nil(t, c.Image.Topic("t"))
}

func TestReplacedFollowerChangesNothing(t *testing.T) {
	c := withMirror(t)
	change := MirrorChange{Follower: new(c.Image.MirrorFollower(mirrorID)), Topics: []SourceTopic{{Name: "u", Partitions: 1}}}
	c.fence(*change.Follower)
	require.ErrorIs(t, c.mirrorError(change), kerr.OperationNotAttempted)
	*change.Follower = c.Image.MirrorFollower(mirrorID)
	require.NoError(t, c.mirrorError(change))
	require.NotNil(t, c.Image.Topic("u"))
}

func TestPromotionStandsOnlyOnTheWordOfTheCurrentLeaders(t *testing.T) {
	c := withMirror(t)
	skipping := StepOf([]*metadata.Topic{c.Image.Topic("t")}, metadata.Promoted)
	require.ErrorIs(t, c.mirrorError(MirrorChange{Step: skipping}), kerr.OperationNotAttempted)
	c.stepTo(metadata.Paused)
	require.EqualValues(t, 1, c.state().LeaderEpoch)
	for _, state := range []metadata.MirrorState{metadata.Promoting, metadata.Promoted} {
		stale, leader := StepOf([]*metadata.Topic{c.Image.Topic("t")}, state), c.state().Leader
		c.fence(leader)
		require.ErrorIs(t, c.mirrorError(MirrorChange{Step: stale}), kerr.OperationNotAttempted)
		require.Less(t, c.state().LeaderEpoch, protocol.PromotedEpoch)
		c.stepTo(state)
	}
	require.False(t, c.Image.Topic("t").ReadOnly())
	require.Greater(t, c.state().LeaderEpoch, protocol.PromotedEpoch)
}

func TestMirrorEndsOnlyWithoutReadOnlyTopicsAndThenForgetsItsCredentials(t *testing.T) {
	c := withMirror(t)
	require.ErrorIs(t, c.mirrorError(MirrorChange{Finish: true}), kerr.OperationNotAttempted)
	require.ErrorIs(t, c.mirrorError(MirrorChange{Remove: true}), kerr.OperationNotAttempted)
	c.stepTo(metadata.Paused, metadata.Promoting, metadata.Promoted)
	require.NoError(t, c.mirrorError(MirrorChange{Finish: true}))
	require.Equal(t, map[string]string{"bootstrap.servers": "old"}, c.Image.Mirror("m").Client)
	c.follow("u", 1)
	require.Nil(t, c.Image.Topic("u"))
	require.NoError(t, c.mirrorError(MirrorChange{Discard: true}))
	require.Nil(t, c.Image.Mirror("m"))
	require.NotNil(t, c.Image.Topic("t"))
}

func TestMirrorRemovesOnlyTheACLsThatItAdded(t *testing.T) {
	c := withMirror(t)
	own := metadata.ACL{
		ResourceType: kmsg.ACLResourceTypeTopic, ResourceName: "t", PatternType: kmsg.ACLResourcePatternTypeLiteral,
		Principal: "User:a", Host: "*", Operation: kmsg.ACLOperationRead, Permission: kmsg.ACLPermissionTypeAllow,
	}
	copied := own
	copied.Principal = "User:b"
	c.commit([]metadata.Record{&metadata.ACLRecord{ACL: own}})
	require.NoError(t, c.mirrorError(MirrorChange{ACLs: &ACLChanges{Add: []metadata.ACL{own, copied}}}))
	require.True(t, c.Image.HasACL(copied))
	require.NoError(t, c.mirrorError(MirrorChange{ACLs: &ACLChanges{Remove: []metadata.ACL{own, copied}}}))
	require.Equal(t, []bool{true, false}, []bool{c.Image.HasACL(own), c.Image.HasACL(copied)})
}

func TestAfterARecoveryAMirroredTopicStopsAndIsPromotedAboveALostPromotion(t *testing.T) {
	c := withMirror(t)
	survivor := c.Image
	c.stepTo(metadata.Paused, metadata.Promoting, metadata.Promoted)
	lostEpoch := c.state().LeaderEpoch
	c.Image = survivor
	c.recoverWithout()
	require.Equal(t, metadata.Stopped, c.Image.Topic("t").Mirroring.State)
	c.stepTo(metadata.Promoting, metadata.Promoted)
	require.Greater(t, c.state().LeaderEpoch, lostEpoch)
}
