package inspect

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/klamm/klamm/protocol"
	"github.com/klamm/klamm/storage/internal/checkpoint"
	"github.com/klamm/klamm/storage/internal/diskio"
	"github.com/klamm/klamm/storage/internal/epochs"
	"github.com/klamm/klamm/storage/internal/format"
	"github.com/klamm/klamm/storage/internal/journal"
	"github.com/klamm/klamm/storage/internal/producers"
	"github.com/klamm/klamm/storage/internal/segment"
)

// DumpOptions say how much [Dump] prints.
type DumpOptions struct {
	// HeadersOnly leaves out a segment's records.
	HeadersOnly bool
}

// Dump prints one file of a partition, which it knows by its name, as lines of
// name=value pairs. Keys, values and headers are quoted with Go's escapes, so none
// can act on a terminal. It changes nothing and takes no lock. It prints all that
// it can of a damaged file, and then returns an error.
func Dump(out io.Writer, path string, options DumpOptions) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a file; name a .log, .index, .timeindex, .txnindex or .snapshot file", path)
	}
	return dump(out, io.NewSectionReader(file, 0, info.Size()), path, options)
}

func dump(out io.Writer, file *io.SectionReader, path string, options DumpOptions) error {
	d := dumper{DumpOptions: options, out: bufio.NewWriter(out), file: file, path: path}
	return errors.Join(d.run(), d.out.Flush())
}

type dumper struct {
	DumpOptions
	out  *bufio.Writer
	file *io.SectionReader
	path string
}

// line prints one line. A failure sticks to the writer, and shows at every later one.
func (d *dumper) line(format string, args ...any) error {
	_, err := fmt.Fprintf(d.out, format+"\n", args...)
	return err
}

func (d *dumper) run() error {
	name := filepath.Base(d.path)
	baseOffset, _, numbered := format.ParseOffsetFile(name)
	journal, isJournal := journal.ParseFileName(strings.TrimSuffix(name, format.DamagedSuffix))
	switch suffix := filepath.Ext(name); {
	case isJournal:
		return d.journal(journal)
	case suffix == format.LogSuffix:
		return d.segment()
	case suffix == format.SnapshotSuffix:
		return dumpWhole(d, producers.DecodeSnapshot, d.snapshot)
	case name == format.EpochsFile:
		return dumpWhole(d, epochs.Decode, d.epochs)
	case name == format.CheckpointFile:
		return dumpWhole(d, checkpoint.Decode, d.checkpoint)
	case name == format.WatermarksFile:
		return dumpWhole(d, checkpoint.DecodeWatermarksFile, d.watermarks)
	case name == format.TopicIDFile:
		return dumpWhole(d, checkpoint.DecodeTopicID, func(id protocol.UUID) { _ = d.line("topicId=%s", id) })
	case !slices.Contains(segment.IndexSuffixes[:], suffix):
		return fmt.Errorf("%s is not named like a file of a partition; name a .log, .index, .timeindex, .txnindex or .snapshot file", d.path)
	case !numbered:
		return fmt.Errorf("%s must be named for its segment's base offset, in 20 digits", d.path)
	default:
		return d.index(slices.Index(segment.IndexSuffixes[:], suffix), baseOffset)
	}
}

func (d *dumper) segment() error {
	// The batches say where they belong, so a copy may bear any name.
	batches := segment.NewScanner(context.Background(), d.file, d.path, 0, d.file.Size(), make([]byte, min(d.file.Size(), diskio.ChunkBytes)))
	batches.MaxOffset = math.MaxInt64 - 1
	var firstDamage error
	err := batches.Salvage(func(batch protocol.Batch, position int64) error {
		if err := d.header(batch, position); err != nil || d.HeadersOnly {
			return err
		}
		if err := d.records(batch); err != nil {
			if firstDamage == nil {
				firstDamage = &diskio.DamageError{Path: d.path, Position: position, Reason: err.Error()}
			}
			return d.line("  unreadable reason=%q", err)
		}
		return nil
	}, func(loss segment.Loss) {
		if firstDamage == nil {
			firstDamage = &loss.DamageError
		}
		_ = d.line("damage position=%d bytes=%d reason=%q", loss.Position, loss.Bytes, loss.Reason)
	})
	return errors.Join(firstDamage, err)
}

func (d *dumper) header(batch protocol.Batch, position int64) error {
	var extra []byte
	if batch.ProducerID() >= 0 {
		extra = fmt.Appendf(extra, " producerId=%d producerEpoch=%d baseSequence=%d transactional=%t",
			batch.ProducerID(), batch.ProducerEpoch(), batch.BaseSequence(), batch.IsTransactional())
	}
	if batch.IsControl() {
		extra = append(extra, " control=true"...)
	}
	if batch.HasLogAppendTime() {
		extra = append(extra, " logAppendTime=true"...)
	}
	if horizon, ok := batch.DeleteHorizon(); ok {
		extra = fmt.Appendf(extra, " deleteHorizon=%d", horizon)
	}
	return d.line("batch baseOffset=%d lastOffset=%d records=%d position=%d bytes=%d leaderEpoch=%d maxTimestamp=%d codec=%v crc=%08x%s",
		batch.BaseOffset(), batch.LastOffset(), batch.RecordCount(), position, len(batch), batch.LeaderEpoch(),
		batch.MaxTimestamp(), batch.Codec(), batch.CRC(), extra)
}

func (d *dumper) records(batch protocol.Batch) error {
	if marker, ok, _ := batch.Marker(); ok {
		return d.line("  marker offset=%d commit=%t coordinatorEpoch=%d", batch.BaseOffset(), marker.Commit, marker.CoordinatorEpoch)
	}
	records := batch.Records()
	for record := records.Next(); record != nil; record = records.Next() {
		var headers []byte
		for _, header := range record.Headers {
			headers = fmt.Appendf(headers, " header=%s:%s", quoted(header.Key), quoted(header.Value))
		}
		_ = d.line("  record offset=%d timestamp=%d key=%s value=%s%s", record.Offset, record.Timestamp, quoted(record.Key), quoted(record.Value), headers)
	}
	return records.Close()
}

func quoted(data []byte) string {
	if data == nil {
		return "null"
	}
	return strconv.Quote(string(data))
}

func (d *dumper) index(kind int, baseOffset int64) error {
	entries, entry := bufio.NewReader(d.file), make([]byte, segment.IndexWidths[kind])
	previous := int64(-1)
	for position := int64(0); position < d.file.Size(); position += int64(len(entry)) {
		if _, err := io.ReadFull(entries, entry); err != nil {
			return &diskio.DamageError{Path: d.path, Position: position, Reason: fmt.Sprintf("an entry of %d bytes cannot be read: %v", len(entry), err)}
		}
		// Kafka fills the index of an active segment with zeros in advance.
		if slices.Max(entry) == 0 && (position > 0 || d.file.Size() > segment.PageBytes) {
			continue
		}
		var key int64
		switch kind {
		case segment.OffsetIndex:
			key = baseOffset + int64(format.Int32At(entry, 0))
			_ = d.line("offset=%d position=%d", key, format.Int32At(entry, 4))
		case segment.TimeIndex:
			key = format.Int64At(entry, 0)
			_ = d.line("timestamp=%d offset=%d", key, baseOffset+int64(format.Int32At(entry, 8)))
		case segment.AbortIndex:
			abort := segment.DecodeAbort(entry)
			key = abort.LastOffset
			_ = d.line("producerId=%d firstOffset=%d lastOffset=%d lastStableOffset=%d", abort.ProducerID, abort.FirstOffset, key, abort.LastStableOffset)
		}
		if key <= previous {
			return &diskio.DamageError{Path: d.path, Position: position, Reason: "the entry is out of order"}
		}
		previous = key
	}
	return nil
}

func dumpWhole[T any](d *dumper, decode func([]byte) (T, error), show func(T)) error {
	data, err := io.ReadAll(d.file)
	if err != nil {
		return err
	}
	value, err := decode(data)
	if err != nil {
		return fmt.Errorf("%s is damaged: %w", d.path, err)
	}
	show(value)
	return nil
}

func (d *dumper) snapshot(ps producers.Table) {
	for _, id := range slices.Sorted(maps.Keys(ps)) {
		p := ps[id]
		_ = d.line("producerId=%d producerEpoch=%d coordinatorEpoch=%d lastTimestamp=%d transactionStartOffset=%d",
			id, p.Epoch, p.CoordinatorEpoch, p.LastTimestamp, p.TransactionStart)
		for _, batch := range p.Batches {
			_ = d.line("  batch firstSequence=%d lastSequence=%d lastOffset=%d", batch.FirstSequence(), batch.LastSequence, batch.LastOffset)
		}
	}
}

func (d *dumper) journal(name journal.FileName) error {
	data, err := io.ReadAll(d.file)
	if err != nil {
		return err
	}
	entries, damagedAt := journal.Decode(name, data)
	for _, e := range entries {
		if len(e.Batches) == 0 {
			_ = d.line("revocation partition=%s topicId=%s", e.DirName, e.TopicID)
		} else {
			_ = d.line("entry partition=%s topicId=%s segment=%d position=%d bytes=%d endOffset=%d", e.DirName, e.TopicID, e.BaseOffset, e.Position, len(e.Batches), e.EndOffset)
		}
	}
	if damagedAt >= 0 {
		return &diskio.DamageError{Path: d.path, Position: int64(damagedAt), Reason: journal.ErrNoFrame.Error()}
	}
	return nil
}

func (d *dumper) epochs(history epochs.History) {
	for _, start := range history {
		_ = d.line("leaderEpoch=%d startOffset=%d", start.Epoch, start.Offset)
	}
}

func (d *dumper) watermarks(marks checkpoint.Watermarks) {
	_ = d.line("startOffset=%d highWatermark=%d syncedOffset=%d", marks.StartOffset, marks.HighWatermark, marks.EndOffset)
}

func (d *dumper) checkpoint(saved checkpoint.Checkpoint) {
	_ = d.line("topicId=%s dirtyOffset=%d", saved.TopicID, saved.DirtyOffset)
	d.watermarks(saved.Watermarks)
	for _, s := range saved.Segments {
		_ = d.line("  segment baseOffset=%d endOffset=%d bytes=%d maxTimestamp=%d", s.BaseOffset, s.EndOffset, s.Size, s.MaxTimestamp)
	}
}
