package doctor

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/broker/internal/observe"
	"github.com/klamm/klamm/broker/internal/replica"
	"github.com/klamm/klamm/protocol"
	"github.com/klamm/klamm/storage"
)

const second = time.Second

var orders = protocol.TopicPartition{Topic: "orders"}

// line is a value that has gone evenly from one figure to another in the last 15 seconds.
func line(from, to int64) observe.Series {
	return observe.Series{{Age: time.Minute, Value: from}, {Age: 15 * second, Value: from}, {Value: to}}
}

// patient is a healthy group on one partition, for a test to make ill.
type patient struct {
	Case
	partition *observe.Partition
	group     *observe.Group
	reader    *observe.Reader
	reading   observe.Reading
}

func newPatient() *patient {
	survey := &observe.Survey{
		Partitions: []observe.Partition{{TopicPartition: orders, HighWatermark: line(1000, 2500), LastStable: 2500, Segments: 1, RetentionMs: -1, RetentionBytes: -1}},
		Groups: []observe.Group{{
			ID: "billing", State: "Stable",
			Members: []observe.Member{{ID: "m1", ClientID: "app", Assigned: []protocol.TopicPartition{orders}}},
			Commits: []observe.Commit{{TopicPartition: orders, Offset: line(1000, 2450)}},
		}},
		Readers: []observe.Reader{{TopicPartition: orders, ClientID: "app", Offset: 2500, Began: time.Minute, Rewound: time.Minute}},
	}
	p := &patient{partition: &survey.Partitions[0], group: &survey.Groups[0], reader: &survey.Readers[0]}
	p.Case = Case{
		Survey: survey, Image: metadata.Empty(),
		May: func(kmsg.ACLOperation, kmsg.ACLResourceType, string) bool { return true },
		Probe: func(_ context.Context, probes []observe.Probe) (readings []observe.Reading) {
			for _, p.reading.Probe = range probes {
				readings = append(readings, p.reading)
			}
			return readings
		},
	}
	return p
}

func (p *patient) stopCommitting() {
	p.group.Commits[0].Offset, p.group.Quiet = line(1000, 1000), time.Minute
}

func (p *patient) hang() {
	p.stopCommitting()
	p.reader.Offset, p.reader.Advanced, p.reader.Fetched = 1001, 15*second, 15*second
}

// pollSlowly has the member be 70 seconds into its first poll.
func (p *patient) pollSlowly() {
	p.reader.Offset, p.reader.Advanced, p.reader.Fetched = 1000, 70*second, 70*second
	p.partition.HighWatermark, p.partition.LastStable = observe.Series{{Age: 2 * time.Minute, Value: 2500}, {Value: 2500}}, 2500
	p.group.Rebalances = []observe.Rebalance{{Age: 70 * second, Cause: "join", MemberID: "m1"}}
	p.group.Commits = []observe.Commit{{TopicPartition: orders, Offset: observe.Series{{Age: 2 * time.Minute, Value: 1000}, {Value: 1000}}}}
	p.group.Members[0].PollInterval = 5 * time.Minute
}

func (p *patient) rebalance(causes ...string) {
	for i, cause := range causes {
		p.group.Rebalances = append(p.group.Rebalances,
			observe.Rebalance{Age: time.Duration(len(causes)-i) * 3 * second, Generation: int32(i), Cause: cause, MemberID: "m2"})
	}
}

func (p *patient) damage(broker int32, stage replica.DamageStage) {
	p.place(1, 1, 2)
	p.Survey.Damaged = []observe.DamagedReplica{{Broker: broker, Damage: replica.Damage{TopicPartition: orders, Cause: "/data/0.log is damaged", Stage: stage}}}
}

// ailments has, by the evidence that it must give, a way to bring each kind about.
var ailments = []struct {
	kind     Kind
	evidence string
	cause    func(*patient)
}{
	{FallingBehind, "100 records a second are produced and 40 consumed", func(p *patient) { p.group.Commits[0].Offset = line(1000, 1600) }},
	{NoConsumers, "backlog of 1500 records", func(p *patient) { p.stopCommitting(); p.group.Members = nil }},
	{IdleConsumers, "2 members share 1 partition", func(p *patient) { p.group.Members = append(p.group.Members, observe.Member{ID: "m2"}) }},
	{IdleConsumers, "2 members share 1 partition", func(p *patient) {
		p.group.Type, p.group.Members = protocol.StreamsGroup, append(p.group.Members, observe.Member{ID: "m2"})
	}},
	{StreamsNotReady, "no task can run: orders is missing", func(p *patient) {
		p.group.Obstacle = &protocol.StreamsObstacle{Status: protocol.StreamsMissingSourceTopics, Detail: "orders is missing", Topics: []string{"orders"}}
	}},
	{StuckPartition, "m1 has not got past offset 1000", (*patient).hang},
	{StuckPartition, "past offset 1007 for 14 s", func(p *patient) {
		p.stopCommitting()
		p.reader.RewoundTo, p.reader.Rewinds, p.reader.FirstRewound, p.reader.Rewound = 1007, 14, 14*second, second
	}},
	{StuckPartition, "fetched up to offset 2500", func(p *patient) { p.stopCommitting(); p.group.Quiet = second }},
	{SilentMember, "m1 has not been heard from for 15 s, and still holds 1 partition with 1500 records", func(p *patient) { p.hang(); p.group.Members[0].Silence = 15 * second }},
	{SlowFirstPoll, "has had records for 70 s without committing any", (*patient).pollSlowly},
	{NoController, "no active controller", func(p *patient) { p.Survey.NoController = true }},
	{LateCommits, "replay up to 1500 records", (*patient).stopCommitting},
	{LateCommits, "committed nothing", func(p *patient) { p.group.Commits, p.group.Quiet, p.reader.First = nil, time.Minute, 1000 }},
	{RebalanceStorm, "6 s ago, poll interval of m2", func(p *patient) { p.rebalance("poll interval", "join", "poll interval", "join") }},
	{RebalanceStorm, "rejoin of m2", func(p *patient) { p.rebalance("rejoin", "rejoin", "rejoin", "rejoin") }},
	{HotPartition, `90% of its latest have the key "whale\x1b"`, func(p *patient) {
		p.Survey.Partitions = append(p.Survey.Partitions, observe.Partition{TopicPartition: protocol.TopicPartition{Topic: "orders", Partition: 1}, HighWatermark: line(0, 100), LastStable: 100})
		p.reading = observe.Reading{Records: 100, Keyed: 100, TopKeyed: 90, TopKey: []byte("whale\x1b")}
	}},
	{OpenTransaction, `transaction "ledger" (producer 7)`, func(p *patient) {
		p.stopCommitting()
		p.partition.LastStable, p.partition.OpenProducerID, p.reader.Offset, p.reader.ReadCommitted, p.reading.Nothing = 1000, 7, 1000, true, true
		p.Survey.Transactions = []observe.Transaction{{ID: "ledger", ProducerID: 7}}
	}},
	{RetentionLoss, "skipped on: 400 records", func(p *patient) {
		p.Survey.Losses = []observe.Loss{{TopicPartition: orders, ClientID: "app", From: 1000, To: 1400, Age: 15 * second}}
	}},
	{RetentionLoss, "started at 2500, and it has skipped on: 1500 records", func(p *patient) {
		p.group.Members, p.group.Commits[0].Offset = nil, observe.Series{{Age: time.Minute, Value: 1000}, {Age: 2 * second, Value: 1000}, {Age: second, Value: 2500}, {Value: 2500}}
		p.partition.LogStart = observe.Series{{Age: 2500 * time.Millisecond}, {Age: 1500 * time.Millisecond, Value: 2500}, {Value: 2500}}
	}},
	{RetentionLoss, "retention.ms is 20000", func(p *patient) {
		p.group.Commits[0].Offset, p.reader.Offset, p.partition.RetentionMs = line(0, 1000), 1001, 20_000
		p.partition.HighWatermark, p.partition.LastStable = line(1000, 1500), 1500
	}},
	{DamagedReplica, "on broker 2 is being copied anew from a sound one: /data/0.log", func(p *patient) { p.damage(2, replica.Copying) }},
	{DamagedReplica, "is the only one in sync", func(p *patient) { p.damage(1, replica.Serving) }},
	{StrayLogs, "broker 3 keeps 2 logs, of 3 kB, that the cluster does not place there", func(p *patient) {
		p.Survey.Strays = []observe.Stray{{Broker: 3, Stray: storage.Stray{SizeBytes: 1000}}, {Broker: 3, Stray: storage.Stray{SizeBytes: 2000}}}
	}},
	{MirrorStopped, "mirror old no longer copies the topic: the topic has been deleted", (*patient).stopMirror},
	{MirrorStalled, "in 1 partition; in this one, connection refused", func(p *patient) { p.quieten(); p.mirror(time.Minute, "connection refused") }},
	{ManySegments, "1001 segments", func(p *patient) { p.partition.Segments = 1001 }},
	{DiskFilling, "full in 100 s", func(p *patient) {
		p.Survey.Disks = []observe.Disk{{Path: "/data", TotalBytes: 1e9, UsableBytes: 1e8, Growing: []observe.Growth{{TopicPartition: orders, BytesPerSecond: 1e6, RemainingBytes: 1e9}}}}
	}},
	{DiskFilling, "producers are refused", func(p *patient) {
		p.Survey.Disks = []observe.Disk{{Path: "/data", TotalBytes: 1e9, UsableBytes: 1e7, Full: true}}
	}},
	{Unbalanced, "broker 1 leads 12 partitions, where 6 would be even; broker 2 holds 0 replicas, where 6 would be even", func(p *patient) { p.crowd(12, []int32{1}) }},
	{DiskHung, "/data on broker 2 has not answered", func(p *patient) {
		p.Survey.Disks = []observe.Disk{{Broker: 2, Path: "/data", HungFor: 7 * second}}
	}},
	{Throttled, `client "app" to its consumer_byte_rate`, func(p *patient) {
		p.Survey.Throttles = []observe.Throttle{{Quota: "consumer_byte_rate", ClientID: "app", Rate: 100, Delay: second}}
	}},
	{UnderReplicated, "is offline, with no leader; replicas are missing in 1 of 1 partition, on brokers [1 2]", func(p *patient) { p.place(metadata.NoLeader, 1) }},
}

func TestEachKindIsFoundAlone(t *testing.T) {
	var kinds []Kind
	for _, ailment := range ailments {
		p := newPatient()
		ailment.cause(p)
		findings := Examine(t.Context(), p.Case).Findings
		require.Len(t, findings, 1, ailment.evidence)
		require.Equal(t, ailment.kind, findings[0].Kind)
		require.Contains(t, findings[0].Evidence, ailment.evidence)
		require.NotEmpty(t, findings[0].Advice)
		kinds = append(kinds, ailment.kind)
	}
	require.ElementsMatch(t, worstFirst, slices.Compact(kinds))
}

func TestWhatOnlyLooksIllIsNoFinding(t *testing.T) {
	for name, cause := range map[string]func(*patient){
		"a group that starts": func(p *patient) { p.rebalance("join", "rejoin", "join", "rejoin", "join", "rejoin") },
		"a streams standby":   func(p *patient) { p.group.Members = append(p.group.Members, observe.Member{ID: "m2", Standby: true}) },
		"one restart":         func(p *patient) { p.rebalance("leave", "join", "rejoin") },
		"a marker at the end": func(p *patient) { p.hang(); p.reading.Nothing = true },
		"a long poll at its usual pace": func(p *patient) {
			p.hang()
			p.reader.Offset, p.reader.Step, p.reader.Prior = 2000, 1000, observe.Poll{Step: 1000, Busy: 10*second + 1}
			p.partition.HighWatermark = line(2000, 2500)
		},
		"a partition that waits while the member drains another": func(p *patient) {
			p.hang()
			other := protocol.TopicPartition{Topic: "orders", Partition: 1}
			p.partition.HighWatermark = line(2500, 2500)
			p.Survey.Partitions = append(p.Survey.Partitions, observe.Partition{TopicPartition: other, HighWatermark: line(2500, 2500), LastStable: 2500, RetentionMs: -1, RetentionBytes: -1})
			p.group.Members[0].Assigned = append(p.group.Members[0].Assigned, other)
			p.group.Commits = append(p.group.Commits, observe.Commit{TopicPartition: other, Offset: line(0, 500)})
		},
		"another group's loss": func(p *patient) {
			p.Survey.Losses = []observe.Loss{{TopicPartition: orders, ClientID: "app", From: 10, To: 400, Age: 15 * second}}
		},
		"retention that keeps pace": func(p *patient) {
			p.Survey.Disks = []observe.Disk{{TotalBytes: 1e9, UsableBytes: 1e8, Growing: []observe.Growth{{BytesPerSecond: 1e6, RemainingBytes: 1e7}}}}
		},
	} {
		p := newPatient()
		cause(p)
		require.Empty(t, Examine(t.Context(), p.Case).Findings, name)
	}
}

func TestAbortedRecordsAfterACommitAreNoBacklog(t *testing.T) {
	p := newPatient()
	// Of 100 records a second, the commits come 0, 150 and 300 short of the end.
	p.group.Commits[0].Offset = observe.Series{
		{Age: time.Minute, Value: 1000}, {Age: 12 * second, Value: 1000}, {Age: 11 * second, Value: 1400}, {Age: 7 * second, Value: 1400},
		{Age: 6 * second, Value: 1750}, {Age: 2 * second, Value: 1750}, {Age: second, Value: 2100}, {Value: 2100},
	}
	p.reading.Next = 2100
	require.Contains(t, encoded(t, p), string(FallingBehind))
	p.reading.Next = 2350
	require.Empty(t, Examine(t.Context(), p.Case).Findings)
}

func TestAStormsEvidenceAccountsForEveryEvent(t *testing.T) {
	p := newPatient()
	p.rebalance(append([]string{"subscription"}, slices.Repeat([]string{"leave", "join"}, 4)...)...)
	evidence := func() string { return Examine(t.Context(), p.Case).Findings[0].Evidence }
	require.Equal(t, "9 rebalances in 27 s: 4 times until 3 s ago, join of m2; 4 times until 6 s ago, leave of m2; 27 s ago, subscription of m2", evidence())

	for i := range p.group.Rebalances {
		p.group.Rebalances[i].MemberID, p.group.Rebalances[i].ClientID = fmt.Sprint("flaky-", i), "flaky"
	}
	require.Equal(t, `9 rebalances in 27 s: 4 times until 3 s ago, join of flaky-8 and 3 more of client "flaky"; `+
		`4 times until 6 s ago, leave of flaky-7 and 3 more of client "flaky"; 27 s ago, subscription of flaky-0`, evidence())
}

func TestAMemberThatAQuotaHoldsBackIsNotStuck(t *testing.T) {
	p := newPatient()
	p.hang()
	p.Survey.Throttles = []observe.Throttle{{Quota: "consumer_byte_rate", ClientID: "app", Delay: time.Minute, Age: 15 * second}}
	require.Contains(t, encoded(t, p), string(Throttled))
	require.NotContains(t, encoded(t, p), string(StuckPartition))
}

func TestReportIsWorstFirstAndKeepsToItsGroup(t *testing.T) {
	p := newPatient()
	p.hang()
	p.partition.Segments = 2000
	p.Survey.Partitions = append(p.Survey.Partitions, observe.Partition{TopicPartition: protocol.TopicPartition{Topic: "audit"}, HighWatermark: line(0, 0), Segments: 2000})
	subjects := func() (all []string) {
		for _, f := range Examine(t.Context(), p.Case).Findings {
			all = append(all, string(f.Kind)+" "+f.Topic)
		}
		return all
	}
	require.Equal(t, []string{"stuck-partition orders", "many-segments audit", "many-segments orders"}, subjects())
	p.Group = "billing"
	require.Equal(t, []string{"stuck-partition orders", "many-segments orders"}, subjects())
	require.Contains(t, encoded(t, p), `"lag":1500,"lagSeconds":15,"produceRate":100,"consumeRate":0,"catchUpSeconds":"never"`)
}

func TestTimeToCatchUpIsTheLagOverTheSurplus(t *testing.T) {
	p := newPatient()
	p.partition.HighWatermark, p.partition.LastStable, p.group.Commits[0].Offset = line(10_000, 11_500), 11_500, line(0, 4500)
	p.reader.Offset = 4600
	report := Examine(t.Context(), p.Case)
	require.Empty(t, report.Findings)
	require.InDelta(t, 7000/(300-100), float64(report.Groups[0].CatchUp), 0.1)
}

func encoded(t *testing.T, p *patient) string {
	text, err := json.Marshal(Examine(t.Context(), p.Case))
	require.NoError(t, err)
	return string(text)
}

func TestAnAskerSeesOnlyWhatTheirRightsAllow(t *testing.T) {
	for _, ailment := range ailments {
		p := newPatient()
		ailment.cause(p)
		// allow grants Describe, and nothing else, on some kinds of resource.
		allow := func(kinds ...kmsg.ACLResourceType) string {
			p.May = func(operation kmsg.ACLOperation, kind kmsg.ACLResourceType, _ string) bool {
				return operation == kmsg.ACLOperationDescribe && slices.Contains(kinds, kind)
			}
			return encoded(t, p)
		}
		require.JSONEq(t, `{"groups":[],"findings":[]}`, allow())
		require.NotRegexp(t, "billing|m1|m2", allow(kmsg.ACLResourceTypeTopic))
		require.NotContains(t, allow(kmsg.ACLResourceTypeGroup, kmsg.ACLResourceTypeCluster), "orders")
		require.NotRegexp(t, "whale|ledger|producer 7|/data|byte_rate|segments|20000", allow(kmsg.ACLResourceTypeGroup, kmsg.ACLResourceTypeTopic))
	}
}
