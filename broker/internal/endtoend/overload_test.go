package endtoend

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/brokertest"
	"github.com/klamm/klamm/internal/testkit/wiretest"
)

// smallBudget has room for one or two large requests at a time.
var smallBudget = brokertest.Settings(settings{"queued.max.request.bytes": "8388608", "socket.request.max.bytes": "8388608"})

func TestGroupLargerThanTheRequestBudgetJoinsWhole(t *testing.T) {
	t.Parallel()
	r := newRig(t, brokertest.Start(t, smallBudget))
	addr := r.cluster.Addrs()[0]
	ask[*kmsg.FindCoordinatorResponse](t, addr, &kmsg.FindCoordinatorRequest{CoordinatorKeys: []string{"crowd"}})
	join := func(memberID, metadata string) *kmsg.JoinGroupRequest {
		return &kmsg.JoinGroupRequest{
			Version: 9, Group: "crowd", MemberID: memberID, SessionTimeoutMillis: 120_000, RebalanceTimeoutMillis: 120_000,
			ProtocolType: "other", Protocols: []kmsg.JoinGroupRequestProtocol{{Name: "p", Metadata: []byte(metadata)}},
		}
	}
	// The group waits for every member that has been given an id.
	conns, ids := make([]*wiretest.Conn, 24), make([]string, 24)
	for i := range conns {
		conns[i] = wiretest.Dial(t, addr)
		r.until("the member has an id", func() bool {
			ids[i] = wiretest.Ask[*kmsg.JoinGroupResponse](t, conns[i], 9, join("", "")).MemberID
			return ids[i] != ""
		})
	}
	r.code(nil, wiretest.Ask[*kmsg.JoinGroupResponse](t, conns[0], 9, join(ids[0], "")).ErrorCode)
	metadataOf := func(id string) string { return strings.Repeat(id, 527_000/len(id)) }
	for i, conn := range conns {
		require.NoError(t, conn.Send(join(ids[i], metadataOf(ids[i]))))
	}
	listed := 0
	for _, conn := range conns {
		response, err := conn.Receive(join("", ""))
		require.NoError(t, err)
		answer := response.(*kmsg.JoinGroupResponse)
		require.NoError(t, kerr.ErrorForCode(answer.ErrorCode))
		for _, member := range answer.Members {
			require.True(t, metadataOf(member.MemberID) == string(member.ProtocolMetadata), "the leader gets each member's own bytes")
			listed++
		}
	}
	require.Equal(t, len(conns), listed)
}

func TestClientThatNeverReadsIsClosedOnceAnotherNeedsItsMemory(t *testing.T) {
	t.Parallel()
	var log logBook
	addr := brokertest.Start(t, smallBudget, brokertest.Log(&log, "info"), brokertest.Setting("socket.send.buffer.bytes", "4096")).Addrs()[0]
	request := &kmsg.MetadataRequest{Version: 9}
	for i := range 20_000 {
		request.Topics = append(request.Topics, kmsg.MetadataRequestTopic{Topic: new(fmt.Sprintf("%0200d", i))})
	}
	deaf := wiretest.Dial(t, addr)
	require.NoError(t, deaf.Send(request))
	_, err := deaf.Read(make([]byte, 1))
	require.NoError(t, err)

	other := wiretest.Dial(t, addr)
	require.NotEmpty(t, wiretest.Ask[*kmsg.MetadataResponse](t, other, 9, new(kmsg.MetadataRequest)).Brokers)
	require.NotContains(t, log.String(), "without progress", "a small request has room of its own")

	require.Len(t, wiretest.Ask[*kmsg.MetadataResponse](t, other, 9, &kmsg.MetadataRequest{Topics: request.Topics[:5000]}).Topics, 5000)
	require.Contains(t, log.String(), "without progress")
}
