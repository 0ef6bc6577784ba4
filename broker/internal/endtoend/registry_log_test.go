package endtoend

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker"
	"github.com/klamm/klamm/broker/brokertest"
	"github.com/klamm/klamm/internal/testhook"
)

func schemasTopic(policy string) brokertest.Option {
	return brokertest.Topics(broker.Topic{Name: "_schemas", Partitions: 1, Settings: settings{"cleanup.policy": policy}})
}

// foreignSchema is the first version of a subject, as another registry would write it.
func foreignSchema(subject string, id int, fields ...string) *kgo.Record {
	return &kgo.Record{
		Topic: "_schemas",
		Key:   fmt.Appendf(nil, `{"keytype":"SCHEMA","subject":%q,"version":1,"magic":1}`, subject),
		Value: fmt.Appendf(nil, `{"subject":%q,"version":1,"id":%d,"schema":%q,"deleted":false}`, subject, id, avroRecord(subject, fields...)),
	}
}

func TestRegistryReadsWhatOthersWriteToItsTopic(t *testing.T) {
	t.Parallel()
	cluster, r := openRegistry(t, schemasTopic("compact"), brokertest.Setting("transaction.state.log.num.partitions", "1"))
	ctx := bounded(t)
	require.NoError(t, newClient(t, cluster.Addrs()).ProduceSync(ctx,
		&kgo.Record{Topic: "_schemas", Key: []byte(`{"keytype":"NOOP","magic":0}`)},
		&kgo.Record{Topic: "_schemas", Key: []byte(`{"keytype":"NOVELTY","magic":7}`), Value: []byte(`{}`)},
		&kgo.Record{Topic: "_schemas", Key: []byte("junk"), Value: []byte("junk")},
		foreignSchema("plain", 40)).FirstErr())
	require.Equal(t, avroRecord("plain"), r.schema("GET /schemas/ids/40").Schema)

	mirror := newClient(t, cluster.Addrs(), kgo.TransactionalID("mirror"))
	for i, subject := range []string{"committed", "aborted", "later"} {
		require.NoError(t, mirror.BeginTransaction())
		require.NoError(t, mirror.ProduceSync(ctx, foreignSchema(subject, 41+i)).FirstErr())
		r.refuses(40401, "GET /subjects/"+subject+"/versions")
		require.NoError(t, mirror.EndTransaction(ctx, subject != "aborted"))
	}
	// The change waits for the last transaction's marker, and so sees its id.
	require.Equal(t, 44, r.register("own", `"int"`).ID)
	r.gives(`["committed","later","own","plain"]`, "GET /subjects")
}

func TestRegistryIDsOutlastDeletionAndRestartButNotTheTopic(t *testing.T) {
	t.Parallel()
	cluster, r := openRegistry(t)
	r.register("kept", avroRecord("Kept"))
	r.register("gone", avroRecord("Gone"))
	r.ok("DELETE /subjects/gone")
	r.ok("DELETE /subjects/gone?permanent=true")
	nodes := testhook.Of(cluster)
	require.NoError(t, nodes.Kill(1))
	require.NoError(t, nodes.Restart(bounded(t), 1))
	require.Equal(t, avroRecord("Kept"), r.schema("GET /schemas/ids/1").Schema)
	require.Equal(t, 3, r.register("new", avroRecord("New")).ID)

	_, err := kadm.NewClient(newClient(t, cluster.Addrs())).DeleteTopic(bounded(t), "_schemas")
	require.NoError(t, err)
	r.refuses(40403, "GET /schemas/ids/1")
	r.gives(`[]`, "GET /subjects")
	require.Equal(t, 1, r.register("afresh", avroRecord("Afresh")).ID)
	require.Equal(t, avroRecord("Afresh"), r.schema("GET /schemas/ids/1").Schema)
}

func TestRegistryStoresNothingWhereItWouldExpire(t *testing.T) {
	t.Parallel()
	_, r := openRegistry(t, schemasTopic("compact,delete"))
	require.Contains(t, r.refuses(50001, registering("a", `"int"`)), "cleanup.policy")
	r.gives(`[]`, "GET /subjects")
}

func TestRegistryLeavesChangesToAnotherThatIsRunning(t *testing.T) {
	t.Parallel()
	cluster, r := openRegistry(t, brokertest.Brokers(3),
		brokertest.Settings(settings{"offsets.topic.num.partitions": "3", "group.initial.rebalance.delay.ms": "0"}))
	r.register("a", `"int"`)

	other, ctx := newClient(t, cluster.Addrs()), bounded(t)
	join := kmsg.NewPtrJoinGroupRequest()
	join.Group, join.ProtocolType, join.SessionTimeoutMillis, join.RebalanceTimeoutMillis = "schema-registry", "sr", 120_000, 120_000
	join.Protocols = []kmsg.JoinGroupRequestProtocol{{Name: "v0"}}
	eventually(t, func(t *assert.CollectT) {
		joined, err := join.RequestWith(ctx, other)
		require.NoError(t, err)
		join.MemberID = joined.MemberID
		require.Zero(t, joined.ErrorCode)
	})
	require.Contains(t, r.refuses(42205, registering("b", `"long"`)), `"schema-registry"`)
	r.refuses(42205, "DELETE /subjects/a")
	require.Equal(t, 1, r.register("a", `"int"`).ID, "what is registered already needs no change")

	leave := kmsg.NewPtrLeaveGroupRequest()
	leave.Group, leave.Members = join.Group, []kmsg.LeaveGroupRequestMember{{MemberID: join.MemberID}}
	_, err := leave.RequestWith(ctx, other)
	require.NoError(t, err)
	require.Equal(t, 2, r.register("b", `"long"`).ID)
}

func TestRegistryAppendsNothingAfterRecordsThatItHasNotSeen(t *testing.T) {
	t.Parallel()
	cluster, r := openRegistry(t, schemasTopic("compact"), brokertest.Setting("transaction.state.log.num.partitions", "1"))
	mirror, ctx := newClient(t, cluster.Addrs(), kgo.TransactionalID("mirror")), bounded(t)
	require.NoError(t, mirror.BeginTransaction())
	require.NoError(t, mirror.ProduceSync(ctx, foreignSchema("theirs", 1)).FirstErr())

	// While the transaction is open, id 1 looks free.
	impatient, cancel := context.WithTimeout(ctx, 300*time.Millisecond)
	defer cancel()
	_, _, err := r.try(impatient, registering("ours", `"int"`))
	require.ErrorIs(t, err, context.DeadlineExceeded)
	ends, err := kadm.NewClient(mirror).ListEndOffsets(ctx, "_schemas")
	require.NoError(t, err)
	require.EqualValues(t, 1, ends["_schemas"][0].Offset)

	require.NoError(t, mirror.EndTransaction(ctx, kgo.TryCommit))
	require.Equal(t, 2, r.register("ours", `"int"`).ID)
}
