package endtoend

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker"
	"github.com/klamm/klamm/broker/brokertest"
	"github.com/klamm/klamm/broker/internal/events"
	"github.com/klamm/klamm/internal/testkit/wiretest"
)

func (s site) events(query string) []events.Event {
	s.t.Helper()
	return fetchJSON[events.Report](s, "GET events?"+query).Events
}

// happenings returns the kind and resource of each event.
func happenings(recorded []events.Event) (lines []string) {
	for _, event := range recorded {
		lines = append(lines, string(event.Kind)+" "+event.Resource)
	}
	return lines
}

// openAuditedVault returns a broker with logins and ACLs, and its HTTP port as the super user calls it.
func openAuditedVault(t *testing.T, options ...brokertest.Option) (*vault, site, *logBook) {
	log := new(logBook)
	s := openSite(t, append(options, brokertest.Settings(vaultSettings), brokertest.Log(log, "info"))...)
	v := &vault{t: t, address: s.Addrs()[0]}
	v.admin = kadm.NewClient(v.client("admin"))
	return v, s.as("admin", "admin"), log
}

func TestSettingsAreRecordedWithOldAndNewValuesButNoSecret(t *testing.T) {
	t.Parallel()
	v, s, log := openAuditedVault(t, brokertest.Topics(broker.Topic{Name: topic, Settings: settings{"retention.ms": "5000"}}))
	set := func(key, value string) []kadm.AlterConfig { return []kadm.AlterConfig{{Name: key, Value: &value}} }
	for range 2 { // the second changes nothing
		_, err := v.admin.AlterTopicConfigs(t.Context(), set("retention.ms", "1"), topic)
		require.NoError(t, err)
	}
	_, err := v.admin.ValidateAlterTopicConfigs(t.Context(), set("retention.ms", "2"), topic)
	require.NoError(t, err)
	const jaas = "listener.name.sasl_plaintext.plain.sasl.jaas.config"
	altered, err := v.admin.AlterBrokerConfigs(t.Context(), set(jaas, strings.Replace(vaultSettings[jaas], ";", ` user_eve="swordfish";`, 1)), 1)
	require.NoError(t, err)
	require.NoError(t, altered[0].Err)

	recorded := s.events("kind=setting")
	require.Equal(t, []string{"setting.changed topic:t", "setting.changed broker:1"}, happenings(recorded))
	assert.Equal(t, events.Details{"key": "retention.ms", "old": "5000", "new": "1"}, recorded[0].Details)
	assert.Equal(t, events.Actor{Principal: "User:admin", Address: "127.0.0.1", ClientID: "kgo", API: "IncrementalAlterConfigs"}, recorded[0].Actor)
	assert.Equal(t, events.Details{"key": jaas, "new": "[hidden]"}, recorded[1].Details)
	assert.Contains(t, log.String(), `"event":"setting.changed","resource":"topic:t","outcome":"ok","principal":"User:admin","address":"127.0.0.1","client":"kgo"`)
	assert.NotContains(t, log.String(), "swordfish")
	s.hasFields("GET events?kind=setting", "more unanswered events: time node kind resource outcome principal address clientId api details")
}

func TestDenialsAreRecordedOnceAndListingsAreNoDenials(t *testing.T) {
	t.Parallel()
	v, s, log := openAuditedVault(t, brokertest.Topic(topic, 2))
	require.NoError(t, v.admin.CommitAllOffsets(t.Context(), "g", kadm.Offsets{topic: {0: {Topic: topic, LeaderEpoch: -1}}}))
	mallory := v.logIn(t, "mallory")
	mallory.ClientID = "evil\x1b[2J"
	for _, listing := range []kmsg.Request{
		kmsg.NewPtrMetadataRequest(), kmsg.NewPtrListGroupsRequest(), kmsg.NewPtrListTransactionsRequest(),
		kmsg.NewPtrDescribeTopicPartitionsRequest(), &kmsg.DescribeClusterRequest{IncludeClusterAuthorizedOperations: true, EndpointType: 1},
	} {
		wiretest.Ask[kmsg.Response](t, mallory, listing.MaxVersion(), listing)
	}
	s.as("mallory", "mallory").expect(http.StatusOK, "GET topics")
	s.as("mallory", "mallory").expect(http.StatusOK, "GET groups")
	require.Empty(t, s.events("kind=access"))

	write := &kmsg.ProduceRequest{Acks: 1, Topics: []kmsg.ProduceRequestTopic{{Topic: topic, Partitions: []kmsg.ProduceRequestTopicPartition{{Records: batchOf("x")}}}}}
	for range 50 {
		wiretest.Ask[kmsg.Response](t, mallory, 9, write)
	}
	s.as("mallory", "mallory").expect(http.StatusForbidden, "GET events")
	s.as("mallory", "mallory").expect(http.StatusForbidden, "DELETE /registry/subjects/t-value")
	s.as("nobody", "nobody").expect(http.StatusUnauthorized, "GET events")
	stranger := wiretest.Dial(t, v.address)
	stranger.ClientID = "stranger"
	wiretest.Ask[kmsg.Response](t, stranger, 1, &kmsg.SASLHandshakeRequest{Mechanism: "PLAIN"})
	wiretest.Ask[kmsg.Response](t, stranger, 2, &kmsg.SASLAuthenticateRequest{SASLAuthBytes: []byte("\x00admin\x00swordfish")})
	eventually(t, func(t *assert.CollectT) { assert.Equal(t, 2, strings.Count(log.String(), "login.failed")) })

	recorded := s.events("kind=access,login")
	require.Equal(t, []string{
		"access.denied topic:t", "access.denied cluster", "access.denied topic:t", "login.failed listener:SASL_PLAINTEXT", "login.failed listener:SASL_PLAINTEXT",
	}, happenings(recorded))
	assert.Equal(t, events.Actor{Principal: "User:mallory", Address: "127.0.0.1", ClientID: mallory.ClientID, API: "Produce"}, recorded[0].Actor)
	assert.Equal(t, events.Details{"operation": "WRITE"}, recorded[0].Details)
	assert.Equal(t, events.Denied, recorded[0].Outcome)
	assert.Equal(t, "stranger", recorded[4].ClientID)
	assert.NotContains(t, recorded[3].Details, "user")
	assert.Equal(t, "admin", recorded[4].Details["user"])
	assert.Equal(t, 5, strings.Count(log.String(), `"level":"warn"`), log.String())
	assert.NotContains(t, log.String(), "swordfish")

	require.NoError(t, s.Close())
	assert.Contains(t, log.String(), `"operation":"WRITE","count":49`)
}

func TestRoutineAnswersAreNeitherWarningsNorEvents(t *testing.T) {
	t.Parallel()
	log := new(logBook)
	s := openSite(t, brokertest.Topic(topic, 1), brokertest.Log(log, "info"))
	before := s.events("")
	assert.Equal(t, kerr.TopicAlreadyExists.Code, tryCreateTopic(t, s.Addrs()[0], topic, 1, 1).ErrorCode)
	admin := kadm.NewClient(s.kafka())
	_, err := admin.ValidateCreateTopics(t.Context(), 1, 1, nil, "trial")
	require.NoError(t, err)
	_, err = admin.DeleteTopic(t.Context(), "missing")
	require.ErrorIs(t, err, kerr.UnknownTopicOrPartition)
	_, err = admin.DeleteRecords(t.Context(), kadm.Offsets{topic: {0: {Topic: topic}}})
	require.NoError(t, err)
	assert.Equal(t, before, s.events(""))
	assert.NotContains(t, log.String(), `"level":"warn"`)
}

func TestChangesOverHTTPAndInTheRegistryAreRecordedOnceWithTheirSender(t *testing.T) {
	t.Parallel()
	s := openSite(t, brokertest.Brokers(3))
	s.expect(http.StatusCreated, `POST topics {"name":"t"}`)
	for range 2 {
		s.expect(http.StatusOK, `POST /registry/subjects/t-value/versions {"schema":"\"string\""}`)
	}
	s.expect(http.StatusOK, `PUT /registry/config/t-value {"compatibility":"FULL"}`)
	s.expect(http.StatusOK, `DELETE /registry/subjects/t-value`)
	recorded := s.events("kind=topic,schema,registry")
	require.Equal(t, []string{
		"topic.created topic:t", "topic.created topic:_schemas", "schema.registered subject:t-value", "registry.changed subject:t-value", "schema.deleted subject:t-value",
	}, happenings(recorded))
	for _, event := range recorded {
		assert.Equal(t, "User:ANONYMOUS 127.0.0.1 klamm-http", event.Principal+" "+event.Address+" "+event.ClientID)
	}
	assert.Equal(t, "FULL", recorded[3].Details["compatibility"])

	assert.Equal(t, recorded[2:], s.events("resource=t-value"))
	assert.Equal(t, recorded[1:2], s.events("kind=topic&limit=1"))
	assert.True(t, fetchJSON[events.Report](s, "GET events?kind=topic&limit=1").More)
	for _, query := range []string{"kind=topics", "since=yesterday", "until=999999999999999999", "limit=0"} {
		s.expect(http.StatusBadRequest, "GET events?"+query)
	}
}

func TestEventsOutliveRestartsAndTheNodeThatRecordedThem(t *testing.T) {
	t.Parallel()
	s := openSite(t, brokertest.Brokers(3))
	r := newRig(t, s.Cluster)
	var want []string
	for i, address := range s.Addrs() {
		createTopic(t, address, fmt.Sprint("t", i), 1, 3)
		want = append(want, fmt.Sprint("topic.created topic:t", i))
	}
	for _, id := range r.nodes.IDs() {
		require.NoError(t, r.nodes.Stop(id))
		require.NoError(t, r.nodes.Restart(bounded(t), id))
		want = append(want, fmt.Sprint("broker.stopped broker:", id))
	}
	require.Equal(t, want, happenings(s.events("kind=topic,broker.stopped,broker.fenced")))
	assert.Len(t, s.events("kind=broker.joined"), 6)
	assert.NotEmpty(t, s.events("kind=isr.shrank"))

	recorder, _ := r.nodes.ActiveController()
	createTopic(t, s.Addrs()[0], "last", 1, 1)
	require.NoError(t, r.nodes.Stop(recorder))
	report := fetchJSON[events.Report](s, "GET events?kind=topic.created&resource=last")
	require.Len(t, report.Events, 1)
	require.Len(t, report.Unanswered, 1)
	assert.Equal(t, recorder, report.Unanswered[0].Node)
}

func TestALoneBrokerKeepsItsEventsThroughARestart(t *testing.T) {
	t.Parallel()
	s := openSite(t, brokertest.Topic(topic, 1))
	r := newRig(t, s.Cluster)
	require.NoError(t, r.nodes.Stop(1))
	require.NoError(t, r.nodes.Restart(bounded(t), 1))
	require.Equal(t, []string{
		"cluster.created cluster", "broker.joined broker:1", "topic.created topic:t", "broker.stopped broker:1", "broker.joined broker:1",
	}, happenings(s.events("")))
}

func TestEventsOfANodeThatIsOnlyAControllerAreGathered(t *testing.T) {
	t.Parallel()
	controller := newQuorum(t, 1, "controller")[0]
	b := newProcess(t, 2, "broker").list(controller)
	b.http = "127.0.0.1:0"
	start(t, controller, b)
	createTopic(t, b.Addrs()[0], topic, 1, 1)
	report := fetchJSON[events.Report](siteAt(t, nil, b.HTTPAddr()), "GET events?kind=topic")
	require.Empty(t, report.Unanswered)
	require.Equal(t, []string{"topic.created topic:t"}, happenings(report.Events))
	assert.Equal(t, controller.id, report.Events[0].Node)
}

func TestReassignmentsElectionsAndFencingAreRecorded(t *testing.T) {
	t.Parallel()
	s := openSite(t, brokertest.Brokers(3))
	r := newRig(t, s.Cluster)
	active, _ := r.nodes.ActiveController()
	others := slices.DeleteFunc(r.nodes.IDs(), func(id int32) bool { return id == active })
	live, dead := others[0], others[1]
	conn := r.dial(active)
	wiretest.Ask[kmsg.Response](t, conn, 7, &kmsg.CreateTopicsRequest{Topics: []kmsg.CreateTopicsRequestTopic{{
		Topic: topic, NumPartitions: -1, ReplicationFactor: -1, ReplicaAssignment: []kmsg.CreateTopicsRequestTopicReplicaAssignment{{Replicas: []int32{active}}},
	}}})
	require.NoError(t, r.nodes.Kill(dead))
	r.until("the broker is fenced", func() bool { return len(s.events("kind=broker.fenced")) > 0 })
	reassign := func(replicas ...int32) {
		require.Empty(t, errorsInReply(wiretest.Ask[kmsg.Response](t, conn, 0, &kmsg.AlterPartitionAssignmentsRequest{Topics: []kmsg.AlterPartitionAssignmentsRequestTopic{{
			Topic: topic, Partitions: []kmsg.AlterPartitionAssignmentsRequestTopicPartition{{Replicas: replicas}},
		}}})))
	}
	reassign(dead)
	reassign()
	reassign(live, active)
	r.until("the move ends", func() bool { return len(s.events("kind=reassignment.completed")) > 0 })
	wiretest.Ask[kmsg.Response](t, conn, 2, kmsg.NewPtrElectLeadersRequest())
	wiretest.Ask[kmsg.Response](t, conn, 0, &kmsg.UnregisterBrokerRequest{BrokerID: dead})

	recorded := s.events("kind=reassignment,leader,broker.fenced,broker.removed")
	require.Equal(t, []string{
		fmt.Sprint("broker.fenced broker:", dead), "reassignment.started topic:t", "reassignment.cancelled topic:t", "reassignment.started topic:t",
		"reassignment.completed topic:t", "leader.elected topic:t", fmt.Sprint("broker.removed broker:", dead),
	}, happenings(recorded))
	assert.Equal(t, fmt.Sprintf("t-0: [%d] -> [%d %d]", active, live, active), recorded[4].Details["changes"])
}

func TestTransactionsThatAreAbortedForTheirProducerAreRecorded(t *testing.T) {
	t.Parallel()
	s := openSite(t, brokertest.Topic(topic, 1), brokertest.Setting("transaction.state.log.num.partitions", "1"))
	begin := func(id string) *kgo.Client {
		producer := s.kafka(kgo.TransactionalID(id))
		require.NoError(t, producer.BeginTransaction())
		require.NoError(t, producer.ProduceSync(t.Context(), &kgo.Record{Topic: topic}).FirstErr())
		return producer
	}
	require.NoError(t, begin("own").EndTransaction(t.Context(), kgo.TryAbort))
	begin("fenced")
	begin("fenced")
	require.Equal(t, []string{"transaction.aborted transactional-id:fenced"}, happenings(s.events("kind=transaction")))
}

func TestChangesOfTheQuorumAreRecorded(t *testing.T) {
	t.Parallel()
	nodes := newQuorum(t, 3, "broker,controller")
	asked, changed := nodes[0], nodes[2]
	asked.http = "127.0.0.1:0"
	start(t, nodes...)
	s := siteAt(t, nil, asked.HTTPAddr())
	require.NoError(t, asked.removeVoter(3, changed.directoryID()))
	require.NoError(t, asked.addVoter(changed, changed.controller))
	require.NoError(t, asked.removeVoter(3, changed.directoryID()))
	require.NoError(t, asked.unregisterController(3))
	requested := slices.DeleteFunc(s.events("kind=voter,controller"), func(event events.Event) bool { return event.Principal == "" })
	require.Equal(t, []string{
		"voter.removed controller:3", "voter.added controller:3", "voter.removed controller:3", "controller.removed controller:3",
	}, happenings(requested))
}

func TestMovingALogToAnotherDirectoryIsRecorded(t *testing.T) {
	t.Parallel()
	dirs := []string{t.TempDir(), t.TempDir()}
	running, err := broker.Start(t.Context(), broker.Config{
		Listen: "127.0.0.1:0", HTTP: "127.0.0.1:0", Topics: []broker.Topic{{Name: topic}}, Settings: settings{"log.dirs": strings.Join(dirs, ",")},
	})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, running.Close()) })
	produce(t, running.Addrs(), topic, "record", 1)
	for _, dir := range []string{dirs[0], dirs[1], dirs[1]} {
		require.Empty(t, errorsInReply(ask[kmsg.Response](t, running.Addrs()[0], &kmsg.AlterReplicaLogDirsRequest{
			Dirs: []kmsg.AlterReplicaLogDirsRequestDir{{Dir: dir, Topics: []kmsg.AlterReplicaLogDirsRequestDirTopic{{Topic: topic, Partitions: []int32{0}}}}},
		})))
	}
	s := siteAt(t, nil, running.HTTPAddr())
	eventually(t, func(t *assert.CollectT) {
		assert.Equal(t, []events.Details{{"partition": "0", "old": dirs[0], "new": dirs[1]}}, detailsOf(s.events("kind=log&limit=1")))
	})
}

func detailsOf(recorded []events.Event) (details []events.Details) {
	for _, event := range recorded {
		details = append(details, event.Details)
	}
	return details
}

func TestAClientThatHangsUpOnItsCoordinatorCausesNoWarning(t *testing.T) {
	t.Parallel()
	log := new(logBook)
	s := openSite(t, brokertest.Log(log, "debug"), brokertest.Settings(settings{"group.initial.rebalance.delay.ms": never, "offsets.topic.num.partitions": "1"}))
	admin := kadm.NewClient(s.kafka())
	_, err := admin.FetchOffsets(t.Context(), "g") // which waits for the coordinator
	require.NoError(t, err)
	conn := wiretest.Dial(t, s.Addrs()[0])
	_, err = conn.Write(kmsg.NewRequestFormatter().AppendRequest(nil, &kmsg.JoinGroupRequest{
		Version: 3, Group: "g", SessionTimeoutMillis: 600_000, RebalanceTimeoutMillis: 600_000, ProtocolType: "test", Protocols: []kmsg.JoinGroupRequestProtocol{{Name: "p"}},
	}, 1))
	require.NoError(t, err)
	require.NoError(t, conn.Close())
	eventually(t, func(t *assert.CollectT) { assert.Contains(t, log.String(), `"api":"JoinGroup"`) })
	assert.NotContains(t, log.String(), `"level":"warn"`)
}

func TestASeedFileAndAResetAreRecorded(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "seed.yaml")
	require.NoError(t, os.WriteFile(file, []byte("topics:\n  - name: t\n"), 0o600))
	s := openSite(t, brokertest.Apply(file))
	s.expect(http.StatusOK, "POST reset {}")
	recorded := s.events("kind=topic,cluster.reset")
	require.Equal(t, []string{"topic.created topic:t", "cluster.reset cluster"}, happenings(recorded))
	assert.Equal(t, "Klamm:owner", recorded[0].Principal)
	assert.Equal(t, "User:ANONYMOUS", recorded[1].Principal)
}
