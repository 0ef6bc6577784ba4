package main

import (
	"context"
	"encoding/json"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker"
	"github.com/klamm/klamm/broker/brokertest"
)

// waiting is a cluster with a topic t of two partitions, whose group g is waited for in every way there is.
type waiting struct {
	shell
	cluster *brokertest.Cluster
}

func newWaiting(t *testing.T, options ...brokertest.Option) waiting {
	t.Parallel()
	cluster := brokertest.Start(t, append(options, brokertest.HTTP(), brokertest.Topic("t", 2))...)
	return waiting{shell{t, cluster.Addrs()[0]}, cluster}
}

func (w waiting) ends(flags string) {
	w.t.Helper()
	w.run("groups wait g " + flags)
	w.run("groups wait g " + flags + " --http " + w.cluster.HTTPAddr())
}

// timesOut gives a wait more time until it has come far enough to give the reason. It must never end well.
func (w waiting) timesOut(flags, reason string) {
	w.t.Helper()
	for _, way := range []string{"", " --http " + w.cluster.HTTPAddr()} {
		for timeout := 100 * time.Millisecond; ; timeout *= 2 {
			_, err := w.try("", "groups wait g "+flags+way+" --timeout "+timeout.String())
			require.Error(w.t, err, reason)
			if strings.Contains(err.Error(), reason) {
				break
			}
			require.Less(w.t, timeout, 5*time.Second, "%v\nlacks %q", err, reason)
		}
	}
}

func (w waiting) commit(partition int32, offset int64) {
	var offsets kadm.Offsets
	offsets.AddOffset("t", partition, offset, -1)
	require.NoError(w.t, kadm.NewClient(w.client()).CommitAllOffsets(w.t.Context(), "g", offsets))
}

func (w waiting) member(options ...kgo.Opt) *kgo.Client {
	return w.client(append(options, kgo.ConsumerGroup("g"), kgo.DisableAutoCommit())...)
}

func (w waiting) poll(member *kgo.Client, count int) (records []*kgo.Record) {
	for len(records) < count {
		fetches := member.PollRecords(w.t.Context(), count-len(records))
		require.NoError(w.t, fetches.Err())
		records = append(records, fetches.Records()...)
	}
	return records
}

func TestWaitEndsWithTheLastCommitInEveryPartition(t *testing.T) {
	t.Parallel()
	for name, options := range map[string][]kgo.Opt{
		"classic":  {kgo.ConsumeTopics("t")},
		"consumer": {kgo.ConsumeTopics("t"), kgo.ServerSideBalancer()},
		"pattern":  {kgo.ConsumeTopics("^t$"), kgo.ConsumeRegex(), kgo.ServerSideBalancer()},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWaiting(t, brokertest.Brokers(3))
			w.pipe("a\nb\n", "produce t --partition 0")
			w.pipe("c\n", "produce t --partition 1")
			w.timesOut("", "there is no such group yet")
			w.timesOut("--stable", "there is no such group yet")
			early := make(chan error, 1)
			go func() { early <- w.cluster.Broker.Wait(t.Context(), "g") }()

			member := w.member(options...)
			w.ends("--stable")
			records := w.poll(member, 3)
			w.timesOut("", "1 member and a backlog of 2 records in partition t-0; it has committed nothing there")
			for _, record := range records {
				if record.Partition == 0 {
					require.NoError(t, member.CommitRecords(t.Context(), record))
				}
			}
			w.timesOut("", "a backlog of 1 record in partition t-1")
			require.Empty(t, early)
			require.NoError(t, member.CommitUncommittedOffsets(t.Context()))
			require.NoError(t, <-early)
			w.ends("")
		})
	}
}

func TestWaitPassesWhatNoConsumerIsHanded(t *testing.T) {
	w := newWaiting(t)
	w.transact(kgo.TryCommit, "a", "b")
	w.commit(0, 1)
	w.timesOut("", "its last commit there was of offset 1")
	w.commit(0, 2)
	w.transact(kgo.TryAbort, "c")
	w.ends("")

	open := w.begin("open", "d")
	w.timesOut("", "in an open transaction")
	require.NoError(t, open.EndTransaction(t.Context(), kgo.TryAbort))
	w.ends("")

	// With no members, the commits name the topic, and all its partitions count.
	w.pipe("e\n", "produce t --partition 1")
	w.timesOut("", "0 members and a backlog of 1 record in partition t-1")
	w.run("topics purge t")
	w.ends("")
}

func TestWaitCountsACommitInATransactionOnlyOnceThatCommits(t *testing.T) {
	w := newWaiting(t, brokertest.Topic("out", 1))
	w.pipe("a\n", "produce t --partition 0")
	session, err := kgo.NewGroupTransactSession(kgo.SeedBrokers(w.address), kgo.TransactionalID("copy"), kgo.ConsumerGroup("g"), kgo.ConsumeTopics("t"))
	require.NoError(t, err)
	defer session.Close()
	for _, end := range []kgo.TransactionEndTry{kgo.TryAbort, kgo.TryCommit} {
		w.poll(session.Client(), 1)
		require.NoError(t, session.Begin())
		require.NoError(t, session.ProduceSync(t.Context(), &kgo.Record{Topic: "out"}).FirstErr())
		w.timesOut("", "a backlog of 1 record")
		_, err = session.End(t.Context(), end)
		require.NoError(t, err)
	}
	w.ends("")
}

func TestWaitKnowsThatAConsumerBeganAtTheEnd(t *testing.T) {
	w := newWaiting(t)
	w.pipe("old\n", "produce t --partition 0")
	w.pipe("old\n", "produce t --partition 1")
	member := w.member(kgo.ConsumeTopics("t"), kgo.ConsumeResetOffset(kgo.NewOffset().AtEnd()))
	w.cluster.WaitStable(t, "g")
	w.cluster.Wait(t, "g")

	w.pipe("new\n", "produce t --partition 0")
	records := w.poll(member, 1)
	w.timesOut("", "in partition t-0")
	require.NoError(t, member.CommitRecords(t.Context(), records...))
	w.cluster.Wait(t, "g")
	w.fails("", "groups wait g --timeout 1s", "has not caught up") // Kafka's protocol does not tell where it began
}

func TestWaitFollowsAShareGroupsAcknowledgements(t *testing.T) {
	w := newWaiting(t, brokertest.Setting("group.share.heartbeat.interval.ms", "100"), brokertest.Setting("group.share.min.heartbeat.interval.ms", "100"))
	member := w.client(kgo.ShareGroup("g"), kgo.ConsumeTopics("t"))
	polled := make(chan kgo.Fetches, 1)
	go func() { polled <- member.PollFetches(t.Context()) }()
	w.ends("--stable")
	w.pipe("a\n", "produce t --partition 0")
	records := (<-polled).Records()
	require.Len(t, records, 1)
	w.timesOut("", "a backlog of 1 record in partition t-0")
	records[0].Ack(kgo.AckAccept)
	require.NoError(t, member.FlushAcks(t.Context()))
	w.ends("")
}

func TestAGroupWhoseTopicIsMissingIsNotStable(t *testing.T) {
	w := newWaiting(t)
	w.commit(0, 0)
	join := kmsg.NewPtrConsumerGroupHeartbeatRequest()
	join.Group, join.MemberID, join.RebalanceTimeoutMillis, join.SubscribedTopicNames = "g", "m", 60_000, []string{"missing"}
	join.Topics = []kmsg.ConsumerGroupHeartbeatRequestTopic{}
	joined, err := join.RequestWith(t.Context(), w.client())
	require.NoError(t, err)
	require.Zero(t, joined.ErrorCode)
	w.timesOut("--stable", `subscribe to "missing", and there is no such topic`)
}

func TestWaitCountsARecordThatIsAcknowledgedAndNotYetReplicated(t *testing.T) {
	w := newWaiting(t, brokertest.Brokers(2), brokertest.Faults(), brokertest.Settings(map[string]string{"default.replication.factor": "2", "min.insync.replicas": "2"}))
	w.commit(0, 0)
	topics, err := kadm.NewClient(w.client()).ListTopics(t.Context(), "t")
	require.NoError(t, err)
	require.NoError(t, w.cluster.Faults().Hold(t.Context(), broker.Follower{Topic: "t", Broker: 3 - topics["t"].Partitions[0].Leader}))
	producer := w.client(kgo.RequiredAcks(kgo.LeaderAck()), kgo.DisableIdempotentWrite(), kgo.RecordPartitioner(kgo.ManualPartitioner()))
	require.NoError(t, producer.ProduceSync(t.Context(), &kgo.Record{Topic: "t"}).FirstErr())
	w.timesOut("", "a backlog of 1 record in partition t-0")
}

func TestWaitOutlastsTheBrokerThatItBeganOn(t *testing.T) {
	w := newWaiting(t, brokertest.Brokers(3), brokertest.Faults(), brokertest.Setting("default.replication.factor", "3"))
	w.pipe("a\nb\n", "produce t --partition 0")
	w.commit(0, 1)
	ended := make(chan error, 1)
	go func() {
		_, err := w.try("", "groups wait g --timeout 1m --http "+w.cluster.HTTPAddr())
		ended <- err
	}()
	w.timesOut("", "a backlog of 1 record")
	require.NoError(t, w.cluster.Faults().Stop(1))
	require.Empty(t, ended)
	survivor := waiting{shell{t, w.cluster.Addrs()[1]}, w.cluster}
	survivor.commit(0, 2)
	require.NoError(t, <-ended)
}

func TestWaitOverHTTPHasTheVisitorsRightsAndInGoAll(t *testing.T) {
	w := newWaiting(t, brokertest.Settings(map[string]string{
		"authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer", "allow.everyone.if.no.acl.found": "true",
	}))
	w.commit(0, 0)
	post := func(body string) int {
		response, err := http.Post("http://"+w.cluster.HTTPAddr()+"/api/v1/wait", "application/json", strings.NewReader(body))
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
		return response.StatusCode
	}
	for body, status := range map[string]int{
		`{"group":"g"}`: 200, `{"group":"other","timeoutMs":20}`: 504, `{}`: 400, `{"group":"g","timeoutMs":0}`: 400, `{"group":"g","timeout":1}`: 400,
	} {
		require.Equal(t, status, post(body), body)
	}
	_, err := kadm.NewClient(w.client()).CreateACLs(t.Context(), kadm.NewACLs().Allow("User:other").Groups("g").Operations(kadm.OpRead).ResourcePatternType(kadm.ACLPatternLiteral))
	require.NoError(t, err)
	require.Equal(t, http.StatusForbidden, post(`{"group":"g"}`))
	w.fails("", "groups wait g", "ACLs")
	w.cluster.Wait(t, "g")

	ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
	defer cancel()
	require.ErrorIs(t, w.cluster.Broker.WaitStable(ctx, "g"), context.DeadlineExceeded)
}

func TestStableAllowsForAFirstFetchThatItCannotSee(t *testing.T) {
	w := newWaiting(t)
	w.member(kgo.ConsumeTopics("t"), kgo.AdjustFetchOffsetsFn(func(ctx context.Context, _ map[string]map[int32]kgo.Offset) (map[string]map[int32]kgo.Offset, error) {
		<-ctx.Done() // it has its partitions, and never settles where to begin
		return nil, ctx.Err()
	}))
	var outcome struct{ WaitedMs int }
	require.NoError(t, json.Unmarshal([]byte(w.run("groups wait g --stable --json")), &outcome))
	require.GreaterOrEqual(t, outcome.WaitedMs, 2000)
}

func TestWaitOverHTTPDoesNotEndWithoutATopicThatACLsHide(t *testing.T) {
	w := newWaiting(t, brokertest.Topic("secret", 1), brokertest.Settings(map[string]string{
		"authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer", "allow.everyone.if.no.acl.found": "true",
	}))
	w.commit(0, 0)
	w.pipe("a\n", "produce secret")
	w.run("groups reset g -t secret --to earliest --execute")
	w.run("apply " + seedWith(t, `acls: [{principal: "User:other", topic: secret, operations: read}]`))
	_, err := w.try("", "groups wait g --http "+w.cluster.HTTPAddr())
	require.ErrorContains(t, err, "may not describe")
	require.NotContains(t, err.Error(), "secret")
}
