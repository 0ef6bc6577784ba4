package backup

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/klamm/klamm/compat-tests/internal/rig"
)

// Every write is a function of its number, so a restored log shows by itself what it should hold.
//
// A plain writer puts change N at offset N of its topic. Transaction N of a flow puts N in each
// partition of the flow's ledger, makes change N in its compacted state, and commits an offset
// whose metadata is N. Every fifth is aborted.
var (
	plainTopics = map[string]map[string]*string{
		"expiring":         {"internal.segment.bytes": new("4000"), "retention.bytes": new("20000")},
		"brief-tombstones": compacted("100"),
		"tombstones":       compacted("3600000"),
	}
	flows = map[string]*kversion.Versions{"kip-890": kversion.Stable(), "older": kversion.V3_7_0()}
)

const (
	ledgerPartitions = 3
	pace             = 10 * time.Millisecond
)

func compacted(deleteRetentionMs string) map[string]*string {
	return map[string]*string{
		"cleanup.policy": new("compact"), "internal.segment.bytes": new("1500"), "min.cleanable.dirty.ratio": new("0.001"), "delete.retention.ms": &deleteRetentionMs,
	}
}

// change sets a key once, deletes an earlier such key for good, or overwrites one of a few.
func change(topic string, n int64) *kgo.Record {
	record := &kgo.Record{Topic: topic, Key: fmt.Append(nil, "once-", n/3), Value: fmt.Append(nil, n)}
	switch n % 3 {
	case 1:
		record.Key, record.Value = fmt.Append(nil, "once-", n/3-20), nil
	case 2:
		record.Key = fmt.Append(nil, "often-", n/3%4)
	}
	return record
}

func isAborted(transaction int64) bool { return transaction%5 == 4 }

// acknowledged is what the cluster has confirmed.
type acknowledged struct {
	// records counts each plain topic's, and commits has the offset of the group that bears its name.
	records, commits map[string]int64
	transactions     map[string][]int64
}

type traffic struct {
	t     *testing.T
	addrs []string

	mu    sync.Mutex
	acked acknowledged
}

func startTraffic(t *testing.T, addrs []string) *traffic {
	tr := &traffic{t: t, addrs: addrs, acked: acknowledged{map[string]int64{}, map[string]int64{}, map[string][]int64{}}}
	admin := kadm.NewClient(rig.Client(t, addrs))
	create := func(name string, partitions int32, settings map[string]*string) [16]byte {
		created, err := admin.CreateTopic(t.Context(), partitions, 3, settings, name)
		require.NoError(t, err)
		return created.ID
	}
	ctx, stop := context.WithCancel(context.Background())
	var writers sync.WaitGroup
	defer t.Cleanup(func() { stop(); writers.Wait() })
	for topic, settings := range plainTopics {
		create(topic, 1, settings)
		writers.Go(func() { tr.writePlain(ctx, topic) })
	}
	for flow := range flows {
		ledgerID := create(flow+"-ledger", ledgerPartitions, nil)
		create(flow+"-state", 1, compacted("100"))
		writers.Go(func() {
			for n := int64(0); ctx.Err() == nil; {
				n = tr.transactUntilFailure(ctx, flow, ledgerID, n)
			}
		})
	}
	return tr
}

func (tr *traffic) note(update func(*acknowledged)) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	update(&tr.acked)
}

func (tr *traffic) acknowledged() (now acknowledged) {
	tr.note(func(a *acknowledged) {
		now = acknowledged{maps.Clone(a.records), maps.Clone(a.commits), maps.Clone(a.transactions)}
	})
	return now
}

// hasPassed reports whether every writer has got some way since.
func (a acknowledged) hasPassed(earlier acknowledged) bool {
	for topic := range plainTopics {
		if a.records[topic] < earlier.records[topic]+70 {
			return false
		}
	}
	for flow := range flows {
		if len(a.transactions[flow]) < len(earlier.transactions[flow])+5 {
			return false
		}
	}
	return true
}

func (tr *traffic) newClient(options ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(append(options, kgo.SeedBrokers(tr.addrs...), kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerLinger(0), kgo.UnknownTopicRetries(-1),
		kgo.MetadataMinAge(50*time.Millisecond), kgo.RetryBackoffFn(func(int) time.Duration { return 50 * time.Millisecond }))...)
	if err != nil {
		panic(err) // the options are wrong
	}
	return client
}

func (tr *traffic) writePlain(ctx context.Context, topic string) {
	client := tr.newClient()
	defer client.Close()
	defer context.AfterFunc(ctx, client.Close)()
	for n := int64(0); ; n++ {
		record := change(topic, n)
		err := client.ProduceSync(ctx, record).FirstErr()
		if ctx.Err() != nil || !assert.NoError(tr.t, err) || !assert.Equal(tr.t, n, record.Offset, topic) {
			return
		}
		tr.note(func(a *acknowledged) { a.records[topic] = n + 1 })
		if n%10 == 0 && kadm.NewClient(client).CommitAllOffsets(ctx, topic, kadm.Offsets{topic: {0: {Topic: topic, At: n + 1, LeaderEpoch: -1}}}) == nil {
			tr.note(func(a *acknowledged) { a.commits[topic] = n + 1 })
		}
		time.Sleep(pace)
	}
}

// transactUntilFailure is the life of one producer. It returns the next transaction's number.
func (tr *traffic) transactUntilFailure(ctx context.Context, flow string, ledgerID [16]byte, n int64) int64 {
	client := tr.newClient(kgo.TransactionalID(flow), kgo.MaxVersions(flows[flow]))
	defer client.Close()
	defer context.AfterFunc(ctx, client.Close)()
	for ; ; n++ {
		time.Sleep(pace)
		if transact(ctx, client, flow, ledgerID, n) != nil {
			return n + 1
		}
		if !isAborted(n) {
			tr.note(func(a *acknowledged) { a.transactions[flow] = append(a.transactions[flow], n) })
		}
	}
}

func transact(ctx context.Context, client *kgo.Client, flow string, ledgerID [16]byte, n int64) error {
	number := strconv.FormatInt(n, 10)
	var records []*kgo.Record
	for partition := range int32(ledgerPartitions) {
		records = append(records, &kgo.Record{Topic: flow + "-ledger", Partition: partition, Value: []byte(number)})
	}
	if err := client.BeginTransaction(); err != nil {
		return err
	}
	if err := client.ProduceSync(ctx, append(records, change(flow+"-state", n))...).FirstErr(); err != nil {
		return err
	}
	id, epoch, err := client.ProducerID(ctx)
	if err != nil {
		return err
	}
	if flow == "older" {
		added, err := (&kmsg.AddOffsetsToTxnRequest{TransactionalID: flow, ProducerID: id, ProducerEpoch: epoch, Group: flow}).RequestWith(ctx, client)
		if err != nil || added.ErrorCode != 0 {
			return errors.Join(err, errors.New("the offsets were not added"))
		}
	}
	commit := kmsg.NewPtrTxnOffsetCommitRequest()
	commit.TransactionalID, commit.Group, commit.ProducerID, commit.ProducerEpoch = flow, flow, id, epoch
	commit.Topics = []kmsg.TxnOffsetCommitRequestTopic{{
		Topic: flow + "-ledger", TopicID: ledgerID, Partitions: []kmsg.TxnOffsetCommitRequestTopicPartition{{Offset: records[0].Offset + 1, LeaderEpoch: -1, Metadata: &number}},
	}}
	committed, err := commit.RequestWith(ctx, client)
	if err == nil {
		err = kerr.ErrorForCode(committed.Topics[0].Partitions[0].ErrorCode)
	}
	if err != nil {
		return err
	}
	return client.EndTransaction(ctx, kgo.TransactionEndTry(!isAborted(n)))
}
