package sharefetch

import (
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/klamm/klamm/broker/internal/config"
	"github.com/klamm/klamm/broker/internal/sharefetch/delivery"
	"github.com/klamm/klamm/internal/setting"
	"github.com/klamm/klamm/protocol"
	"github.com/klamm/klamm/storage"
)

// postDeadLetters sees that the records which wait for dead letters get them. It needs mu and a term.
func (p *partition) postDeadLetters() {
	if _, waiting := p.term.DeadLetters(); !waiting || p.posting {
		return
	}
	s := p.service
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.life.Err() == nil {
		p.posting, p.users = true, p.users+1
		s.tasks.Go(func() {
			defer s.letGo(p)
			for p.postNext() {
			}
		})
	}
}

// postNext deals with one run of dead letters, and reports whether there was one.
func (p *partition) postNext() bool {
	s := p.service
	var letters delivery.DeadLetters
	p.mu.Lock()
	t := p.current()
	if p.posting = t != nil && s.life.Err() == nil; p.posting {
		letters, p.posting = t.DeadLetters()
	}
	posting := p.posting
	p.mu.Unlock()
	if !posting {
		return false
	}
	// Saved first, so that no record has a dead letter and is delivered again too.
	if p.save(t) != nil {
		return true
	}
	ctx, cancel := context.WithTimeout(s.life, postPatience)
	err := p.post(ctx, t, letters)
	cancel()
	if epoch, deposed := t.replica.LeaderEpoch(); s.life.Err() != nil || deposed != nil || epoch != t.leaderEpoch {
		return true // they are left to the next term
	}
	if err != nil {
		// As in Kafka: to hold the records back would soon stop the whole group.
		s.options.Logger.Error().Err(err).Str("group", p.key.Group).Stringer("partition", t.replica.ID().TopicPartition).
			Int64("first", letters.First).Int64("last", letters.Last).Msg("archiving records without their dead letters")
	}
	p.takeBack(func(w *delivery.Window, _ delivery.Limits) { w.Archive(letters) })
	return true
}

// post writes a dead letter for each offset, in batches that their topic takes.
func (p *partition) post(ctx context.Context, t *term, letters delivery.DeadLetters) error {
	settings := p.service.GroupSettings(p.key.Group)
	box, err := p.service.letterbox(ctx, setting.ErrorsDeadLetterQueueTopicName.Get(settings), p.key.Partition)
	if err != nil {
		return err
	}
	next := letters.First
	// addThrough adds a letter with a record's key and value, after bare ones for the offsets before it.
	addThrough := func(original *protocol.Record) (err error) {
		for ; next <= original.Offset && err == nil; next++ {
			letter := protocol.Record{Timestamp: time.Now().UnixMilli(), Headers: p.letterHeaders(t, settings, letters, next)}
			if next == original.Offset {
				letter.Key, letter.Value = original.Key, original.Value
			}
			err = box.add(ctx, letter)
		}
		return err
	}
	if setting.ErrorsDeadLetterQueueCopyRecordEnable.Get(settings) {
		err = t.eachRecord(ctx, letters.First, letters.Last, addThrough)
	}
	return errors.Join(err, addThrough(&protocol.Record{Offset: letters.Last}), box.flush(ctx))
}

func (p *partition) letterHeaders(t *term, settings config.GroupSettings, letters delivery.DeadLetters, offset int64) []protocol.Header {
	// Who gave a record up is not saved, but below the limit it can only have been a member.
	reason := "a consumer rejected the record"
	if !letters.Rejected && int(letters.Deliveries) >= setting.ShareDeliveryCountLimit.Get(settings) {
		reason = "the record reached the limit on deliveries"
	}
	header := func(name, value string) protocol.Header {
		return protocol.Header{Key: []byte("__dlq.errors." + name), Value: []byte(value)}
	}
	return []protocol.Header{
		header("topic", t.replica.ID().Topic),
		header("partition", strconv.Itoa(int(p.key.Partition))),
		header("offset", strconv.FormatInt(offset, 10)),
		header("group", p.key.Group),
		header("delivery.count", strconv.Itoa(int(letters.Deliveries))),
		header("message", reason),
	}
}

// eachRecord visits the records from first to last that the log still holds.
func (t *term) eachRecord(ctx context.Context, first, last int64, visit func(*protocol.Record) error) error {
	var buffer []byte
	for offset := first; offset <= last; {
		fetched, err := t.read(ctx, storage.Read{Offset: offset, MaxBytes: firstReadBytes, MinOneBatch: true, Check: true})
		if err != nil || fetched.Records == nil {
			return err
		}
		buffer, err = fetched.Records.AppendTo(buffer[:0])
		fetched.Records.Release()
		for rest := buffer; err == nil && len(rest) > 0 && offset <= last; {
			var batch protocol.Batch
			if batch, rest, err = protocol.NextBatch(rest); err != nil {
				break
			}
			records := batch.Records()
			for record := records.Next(); record != nil && err == nil; record = records.Next() {
				if first <= record.Offset && record.Offset <= last && !batch.IsControl() {
					err = visit(record)
				}
			}
			offset, err = batch.LastOffset()+1, errors.Join(err, records.Close())
		}
		if err != nil {
			return err
		}
	}
	return nil
}
