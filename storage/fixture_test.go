package storage

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/klamm/klamm/internal/vfs"
	"github.com/klamm/klamm/protocol"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var testID = ID{protocol.TopicPartition{Topic: "orders", Partition: 3}, protocol.UUID{1, 2, 3}}

const testDir = "/data/orders-3"

// smallSegments holds about five one-record batches in a segment, and indexes every other.
func smallSegments() Config {
	return Config{
		SegmentBytes: 400, IndexIntervalBytes: 100, FlushMs: math.MaxInt64,
		RetentionMs: -1, RetentionBytes: -1, DeleteRetentionMs: time.Hour.Milliseconds(),
	}
}

// quietOptions leave retention, compaction and expiry to the test.
func quietOptions(fs vfs.FS) Options {
	return Options{
		Dirs: []string{"/data"}, FS: fs, maxOpenFiles: 64,
		InitialTaskDelay: forever, CleanerBackoff: forever, ProducerCheckInterval: forever, ProducerExpiration: forever,
	}
}

// fixture is one log in a store of its own.
type fixture struct {
	*Log
	t       require.TestingT
	fs      *vfs.Memory
	options Options
	topic   Config
	epoch   int32
}

func newFixture(t *testing.T, config Config, adjust ...func(*Options)) *fixture {
	f := &fixture{t: t, fs: vfs.NewMemory(), topic: config}
	f.options = quietOptions(f.fs)
	for _, change := range adjust {
		change(&f.options)
	}
	require.NoError(t, f.open())
	t.Cleanup(f.abandon)
	return f
}

func (f *fixture) open() error {
	if f.options.FS != vfs.OS {
		f.options.FS = f.fs
	}
	store, err := Open(f.options)
	if err != nil {
		return err
	}
	l, err := store.Log(testID, f.topic)
	if err != nil {
		_ = store.Close()
		return err
	}
	f.Log = l
	return nil
}

func (f *fixture) abandon() { _ = f.store.Close() }

func (f *fixture) stop() { require.NoError(f.t, f.store.Close()) }

func (f *fixture) restart() {
	f.stop()
	require.NoError(f.t, f.open())
}

// become drops the running store and takes fs for its disk.
func (f *fixture) become(fs *vfs.Memory) {
	f.abandon()
	f.fs = fs
}

func (f *fixture) kill() {
	f.become(f.fs.AfterKill())
	require.NoError(f.t, f.open())
}

func (f *fixture) cutPower() {
	f.become(f.fs.AfterPowerCut(nil))
	require.NoError(f.t, f.open())
}

// records builds a batch from "key=value" pairs; a bare key is a tombstone.
func records(producer *protocol.Producer, timestamp int64, pairs ...string) protocol.Batch {
	builder := protocol.Builder{Producer: producer}
	for _, pair := range pairs {
		key, value, hasValue := strings.Cut(pair, "=")
		record := protocol.Record{Timestamp: timestamp, Key: []byte(key)}
		if hasValue {
			record.Value = []byte(value)
		}
		builder.Add(record)
	}
	return slices.Clone(builder.Finish())
}

func nowMs() int64 { return time.Now().UnixMilli() }

func (f *fixture) try(batch protocol.Batch) (Appended, error) {
	guard, _, err := f.Guard(batch, false)
	if err != nil {
		return Appended{}, err
	}
	return f.Append(Append{Batch: batch, LeaderEpoch: f.epoch, Guard: guard, FromCoordinator: batch.IsControl()})
}

// commit appends a batch and lets the high watermark pass it.
func (f *fixture) commitBatch(batch protocol.Batch) Appended {
	appended, err := f.try(batch)
	require.NoError(f.t, err)
	f.SetHighWatermark(math.MaxInt64)
	return appended
}

// put appends each pair as a batch of its own.
func (f *fixture) put(pairs ...string) {
	for _, pair := range pairs {
		f.commitBatch(records(nil, nowMs(), pair))
	}
}

// fillTo appends records named for their offsets until the log ends at endOffset.
func (f *fixture) fillTo(endOffset int64) {
	for offset := f.Offsets().End; offset < endOffset; offset++ {
		f.put(fmt.Sprintf("k%d=v", offset))
	}
}

func idempotent(id int64, epoch int16, sequence int32, pairs ...string) protocol.Batch {
	return records(&protocol.Producer{ID: id, Epoch: epoch, BaseSequence: sequence}, nowMs(), pairs...)
}

func transactional(id int64, epoch int16, sequence int32, pairs ...string) protocol.Batch {
	return records(&protocol.Producer{ID: id, Epoch: epoch, BaseSequence: sequence, Transactional: true}, nowMs(), pairs...)
}

func marker(id int64, epoch int16, commit bool) protocol.Batch {
	return protocol.Marker{ProducerID: id, ProducerEpoch: epoch, Commit: commit}.Batch(nowMs())
}

func (f *fixture) rollNow() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.active().Size > 0 {
		require.NoError(f.t, f.roll(f.end()))
	}
}

func (f *fixture) checkpointNow() {
	f.diskMu.Lock()
	defer f.diskMu.Unlock()
	require.NoError(f.t, f.checkpoints.take())
}

// fetch returns the batches of one read.
func (f *fixture) fetch(read Read) ([]protocol.Batch, Fetched) {
	fetched, err := f.Read(context.Background(), read)
	require.NoError(f.t, err)
	if fetched.Records == nil {
		return nil, fetched
	}
	defer fetched.Records.Release()
	data, err := fetched.Records.AppendTo(nil)
	require.NoError(f.t, err)
	return splitBatches(f.t, data), fetched
}

func splitBatches(t require.TestingT, data []byte) (batches []protocol.Batch) {
	for len(data) > 0 {
		batch, rest, err := protocol.NextBatch(data)
		require.NoError(t, err)
		require.NoError(t, batch.CheckCRC())
		batches, data = append(batches, batch), rest
	}
	return batches
}

func (f *fixture) batches() (all []protocol.Batch) {
	for offset := f.Offsets().Start; ; offset = all[len(all)-1].LastOffset() + 1 {
		batches, _ := f.fetch(Read{Offset: offset, Bound: ToEnd, MaxBytes: 1 << 20})
		if all = append(all, batches...); len(batches) == 0 {
			return all
		}
	}
}

type entry struct {
	offset int64
	pair   string
}

func entriesOf(t require.TestingT, batch protocol.Batch) (entries []entry) {
	reader := batch.Records()
	for record := reader.Next(); record != nil; record = reader.Next() {
		pair := string(record.Key)
		if record.Value != nil {
			pair += "=" + string(record.Value)
		}
		entries = append(entries, entry{record.Offset, pair})
	}
	require.NoError(t, reader.Close())
	return entries
}

// consume reads the log as a read_committed client does, a little at a time.
func (f *fixture) consume() (entries []entry) {
	for offset := f.Offsets().Start; ; {
		batches, fetched := f.fetch(Read{Offset: offset, Bound: ToLastStable, MaxBytes: 200, MinOneBatch: true})
		if len(batches) == 0 {
			return entries
		}
		aborting := map[int64]bool{}
		for _, batch := range batches {
			for len(fetched.Aborted) > 0 && fetched.Aborted[0].FirstOffset <= batch.LastOffset() {
				aborting[fetched.Aborted[0].ProducerID], fetched.Aborted = true, fetched.Aborted[1:]
			}
			if ending, ok, _ := batch.Marker(); ok && !ending.Commit {
				delete(aborting, batch.ProducerID())
			}
			if !batch.IsControl() && (!batch.IsTransactional() || !aborting[batch.ProducerID()]) {
				entries = append(entries, slices.DeleteFunc(entriesOf(f.t, batch), func(e entry) bool { return e.offset < offset })...)
			}
			offset = batch.LastOffset() + 1
		}
	}
}

func (f *fixture) pairs() (pairs []string) {
	for _, e := range f.consume() {
		pairs = append(pairs, e.pair)
	}
	return pairs
}

// files lists the partition's files with a suffix.
func (f *fixture) files(suffix string) (names []string) {
	infos, err := f.fs.List(testDir)
	require.NoError(f.t, err)
	for _, info := range infos {
		if strings.HasSuffix(info.Name, suffix) {
			names = append(names, info.Name)
		}
	}
	return names
}

func (f *fixture) file(name string) []byte {
	data, err := vfs.ReadFile(f.fs, testDir+"/"+name)
	require.NoError(f.t, err)
	return data
}

func (f *fixture) overwrite(name string, data []byte) {
	require.NoError(f.t, vfs.WriteFile(f.fs, testDir+"/"+name, data))
}

func (f *fixture) flip(name string, position int) {
	data := f.file(name)
	data[position] ^= 0x55
	f.overwrite(name, data)
}
