package mirror

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/klamm/klamm/compat-tests/internal/rig"
)

// Each transaction writes to every partition of ledger, and to balances, which is compacted.
const (
	ledger, balances = "ledger", "balances"
	ledgerPartitions = 3
)

// bank writes transactions, and aborts every third.
type bank struct {
	side
	// ended counts the transactions whose outcome the source has acknowledged.
	ended atomic.Int64
	// outcomes has those by number, true for a commit. It may be read after stop.
	outcomes map[int]bool
	stop     func()
}

func openBank(source side) *bank {
	source.create(ledger, ledgerPartitions, nil)
	source.create(balances, 1, map[string]*string{"cleanup.policy": new("compact"), "segment.ms": new("1000"), "min.cleanable.dirty.ratio": new("0.01")})
	b := &bank{side: source, outcomes: map[int]bool{}}
	var stopping atomic.Bool
	var running sync.WaitGroup
	running.Go(func() {
		codecs := []kgo.CompressionCodec{kgo.NoCompression(), kgo.GzipCompression(), kgo.SnappyCompression(), kgo.Lz4Compression(), kgo.ZstdCompression()}
		// The last transaction must have ended, so that none is left to time out.
		for number, ok := 0, true; source.t.Context().Err() == nil && (!ok || !stopping.Load()); {
			producer := teller(source, "bank", kgo.ProducerBatchCompression(codecs[number%len(codecs)]))
			for ok = true; ok; {
				number++
				if ok = b.transact(producer, number); number%11 == 0 || stopping.Load() {
					break
				}
			}
			producer.Close()
		}
	})
	b.stop = func() { stopping.Store(true); running.Wait() }
	source.t.Cleanup(b.stop)
	return b
}

func teller(s side, id string, options ...kgo.Opt) *kgo.Client {
	return rig.Client(s.t, s.Addrs(), append(options, kgo.TransactionalID(id), kgo.TransactionTimeout(10*time.Minute),
		kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerLinger(0))...)
}

func entries(number int) []*kgo.Record {
	balance := &kgo.Record{Topic: balances, Key: fmt.Append(nil, "account-", number%13)}
	if number%7 != 0 { // otherwise a tombstone
		balance.Value = fmt.Append(nil, number)
	}
	records := []*kgo.Record{balance}
	for partition := range int32(ledgerPartitions) {
		// The header is long enough for a codec to be worth using.
		records = append(records, &kgo.Record{Topic: ledger, Partition: partition, Value: fmt.Append(nil, number), Headers: []kgo.RecordHeader{{Key: "memo", Value: fmt.Appendf(nil, "%0200d", number)}}})
	}
	return records
}

// transact reports whether the transaction ended. If not, the next producer fences this one.
func (b *bank) transact(producer *kgo.Client, number int) bool {
	ctx, cancel := context.WithTimeout(b.t.Context(), 30*time.Second)
	defer cancel()
	time.Sleep(100 * time.Millisecond) // the traffic's pace
	commit := number%3 != 0
	if producer.BeginTransaction() != nil || producer.ProduceSync(ctx, entries(number)...).FirstErr() != nil ||
		producer.EndTransaction(ctx, kgo.TransactionEndTry(commit)) != nil {
		return false
	}
	b.outcomes[number] = commit
	b.ended.Add(1)
	return true
}

func (b *bank) awaitMore(count int64) {
	b.t.Helper()
	count += b.ended.Load()
	await(b.t, "more transactions", func() bool { return b.ended.Load() >= count })
}

// awaitCompaction waits until the source has removed the first commit's balance, so that a copy begins with a gap.
func (b *bank) awaitCompaction() {
	b.t.Helper()
	b.awaitMore(15)
	await(b.t, "the source to compact", func() bool {
		first := b.batches(balances, 0, 1)[0]
		return first.BaseOffset() > 0 || first.RecordCount() == 0
	})
}

// requireOutcomes holds a ledger against what the source acknowledged.
func (b *bank) requireOutcomes(t *testing.T, records []*kgo.Record) {
	t.Helper()
	found := map[string]int{}
	for _, value := range values(records) {
		found[value]++
	}
	for number, count := range found {
		require.Equal(t, ledgerPartitions, count, "the records of transaction %s", number)
	}
	for number, committed := range b.outcomes {
		require.Equal(t, committed, found[fmt.Sprint(number)] > 0, "whether transaction %d can be read", number)
	}
}
