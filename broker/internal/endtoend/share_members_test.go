package endtoend

import (
	"encoding/json"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/brokertest"
	"github.com/klamm/klamm/internal/testkit/wiretest"
)

func TestASilentMemberIsRemoved(t *testing.T) {
	t.Parallel()
	q := startQueue(t, brokertest.Settings(map[string]string{
		"group.share.min.session.timeout.ms": "200", "group.share.session.timeout.ms": "200",
		"group.share.min.heartbeat.interval.ms": "10", "group.share.heartbeat.interval.ms": "10",
	}))
	askQueue[*kmsg.ShareGroupHeartbeatResponse](q, &kmsg.ShareGroupHeartbeatRequest{GroupID: "g", MemberID: "alice", SubscribedTopicNames: []string{"t"}})
	q.eventually(func() bool {
		return askQueue[*kmsg.ShareGroupDescribeResponse](q, &kmsg.ShareGroupDescribeRequest{GroupIDs: []string{"g"}}).Groups[0].GroupState == "Empty"
	})
}

func TestMembersAndSessionsAreBounded(t *testing.T) {
	t.Parallel()
	q := startQueue(t, brokertest.Setting("group.share.max.size", "1"), brokertest.Setting("group.share.max.share.sessions", "1"))
	q.heartbeat("alice", 0)
	q.member("alice").fetch(0)
	bob := q.member("bob")
	join := &kmsg.ShareGroupHeartbeatRequest{GroupID: "g", MemberID: "bob", SubscribedTopicNames: []string{"t"}}
	assert.Equal(t, kerr.GroupMaxSizeReached.Code, wiretest.Ask[*kmsg.ShareGroupHeartbeatResponse](t, bob.Conn, 1, join).ErrorCode)
	assert.Equal(t, kerr.ShareSessionLimitReached.Code, wiretest.Ask[*kmsg.ShareFetchResponse](t, bob.Conn, 2, bob.fetchRequest(0)).ErrorCode)
}

func TestMadeUpPartitionsDoNotPileUpInASession(t *testing.T) {
	t.Parallel()
	q := startQueue(t)
	q.startAt(0)
	alice := q.member("alice")
	request := alice.fetchRequest(0)
	request.MaxRecords = 0
	for index := range int32(1500) {
		request.Topics[0].Partitions = append(request.Topics[0].Partitions, kmsg.ShareFetchRequestTopicPartition{Partition: index + 1})
	}
	require.Zero(t, wiretest.Ask[*kmsg.ShareFetchResponse](t, alice.Conn, 2, request).ErrorCode)
	assert.Len(t, wiretest.Ask[*kmsg.ShareFetchResponse](t, alice.Conn, 2, alice.fetchRequest(0)).Topics[0].Partitions, 1+1000)
}

func TestTheDoctorSeesMembersAndStartOffsets(t *testing.T) {
	t.Parallel()
	q := startQueue(t, brokertest.HTTP())
	q.leaveUnfinished()
	q.heartbeat("carol", 0)
	type partition struct {
		Member    string
		Committed int64
	}
	var report struct {
		Groups []struct {
			Type       string
			Partitions []partition
		}
	}
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+q.cluster.HTTPAddr()+"/api/v1/doctor", nil)
	require.NoError(t, err)
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer func() { _ = response.Body.Close() }()
	require.NoError(t, json.NewDecoder(response.Body).Decode(&report))
	require.Len(t, report.Groups, 1)
	assert.Equal(t, "share", report.Groups[0].Type)
	assert.Equal(t, []partition{{"carol", 2}}, report.Groups[0].Partitions)
}
