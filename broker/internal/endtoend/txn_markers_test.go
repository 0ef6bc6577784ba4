package endtoend

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/brokertest"
	"github.com/klamm/klamm/broker/internal/peer"
	"github.com/klamm/klamm/coordinator/txn"
	"github.com/klamm/klamm/internal/testkit/wiretest"
	"github.com/klamm/klamm/protocol"
)

const someProducer = 77

func (l *groupRig) produceInTransaction(t *testing.T, sequence int32) {
	t.Helper()
	builder := protocol.Builder{Producer: &protocol.Producer{ID: someProducer, BaseSequence: sequence, Transactional: true}}
	builder.Add(protocol.Record{Timestamp: time.Now().UnixMilli()})
	request := &kmsg.ProduceRequest{TransactionID: new("id"), Acks: -1, TimeoutMillis: 60_000, Topics: []kmsg.ProduceRequestTopic{{
		Topic: "t", Partitions: []kmsg.ProduceRequestTopicPartition{{Records: builder.Finish()}},
	}}}
	require.Zero(t, wiretest.Ask[*kmsg.ProduceResponse](t, l.Conn, 11, request).Topics[0].Partitions[0].ErrorCode)
}

func (l *groupRig) writeMarker(t *testing.T, tag peer.MarkerTag) error {
	marker := kmsg.WriteTxnMarkersRequestMarker{ProducerID: someProducer, Committed: true, Topics: []kmsg.WriteTxnMarkersRequestMarkerTopic{{Topic: "t", Partitions: []int32{0}}}}
	tag.AddTo(&marker)
	response := wiretest.Ask[*kmsg.WriteTxnMarkersResponse](t, l.Conn, 2, &kmsg.WriteTxnMarkersRequest{Markers: []kmsg.WriteTxnMarkersRequestMarker{marker}})
	return kerr.ErrorForCode(response.Markers[0].Topics[0].Partitions[0].ErrorCode)
}

func (l *groupRig) inTransaction(t *testing.T) bool {
	request := &kmsg.DescribeProducersRequest{Topics: []kmsg.DescribeProducersRequestTopic{{Topic: "t", Partitions: []int32{0}}}}
	return wiretest.Ask[*kmsg.DescribeProducersResponse](t, l.Conn, 0, request).Topics[0].Partitions[0].ActiveProducers[0].CurrentTxnStartOffset >= 0
}

func TestLateCopyOfAMarkerCannotEndTheNextTransaction(t *testing.T) {
	t.Parallel()
	l := startGroupRig(t, brokertest.Setting("transaction.partition.verification.enable", "false"))
	present := []int32{0}
	for serial := range int64(2) {
		l.produceInTransaction(t, int32(serial))
		require.NoError(t, l.writeMarker(t, peer.MarkerTag{Serial: serial + 1, LeaderEpochs: present}))
		require.False(t, l.inTransaction(t))
	}

	l.produceInTransaction(t, 2)
	require.NoError(t, l.writeMarker(t, peer.MarkerTag{Serial: 1, LeaderEpochs: present}))
	require.NoError(t, l.writeMarker(t, peer.MarkerTag{Serial: 2, LeaderEpochs: present}))
	require.ErrorIs(t, l.writeMarker(t, peer.MarkerTag{Serial: 3, LeaderEpochs: []int32{1}}), kerr.NotLeaderForPartition)
	require.ErrorIs(t, l.writeMarker(t, peer.MarkerTag{Serial: 3}), kerr.InvalidRequest)
	require.True(t, l.inTransaction(t))
}

func TestInquiryThatIsMalformedOrTooLargeGetsNoVerdicts(t *testing.T) {
	t.Parallel()
	l := startGroupRig(t)
	verdicts := func(set func(*kmsg.DescribeTransactionsRequest)) []txn.Verdict {
		request := kmsg.NewPtrDescribeTransactionsRequest()
		set(request)
		answer, err := peer.ReadVerdicts(wiretest.Ask[*kmsg.DescribeTransactionsResponse](t, l.Conn, 0, request))
		require.NoError(t, err)
		return answer.Verdicts
	}
	about := func(count int) peer.Inquiry {
		return peer.Inquiry{Open: make([]txn.Open, count), Resolve: true}
	}
	require.Len(t, verdicts(about(peer.MaxOpenTransactions).AddTo), peer.MaxOpenTransactions)
	require.Empty(t, verdicts(about(peer.MaxOpenTransactions+1).AddTo))
	require.Empty(t, verdicts(func(request *kmsg.DescribeTransactionsRequest) { request.UnknownTags.Set(32000, []byte("{")) }))
}
