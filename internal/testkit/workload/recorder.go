package workload

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/klamm/klamm/internal/testkit/history"
)

// recorder builds the history. An operation enters it before it can take effect.
type recorder struct {
	began time.Time

	mu      sync.Mutex
	history history.History
}

func newRecorder() *recorder {
	return &recorder{began: time.Now(), history: history.History{Topics: map[string]history.Topic{}}}
}

// Now returns the time on the history's clock.
func (r *recorder) Now() time.Duration { return time.Since(r.began) }

func (r *recorder) edit(change func(*history.History)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change(&r.history)
}

// beginSend gives a send its value. It returns the record, and what to call with its result.
func (r *recorder) beginSend(send history.Send) (*kgo.Record, func(*kgo.Record, error)) {
	r.edit(func(h *history.History) {
		send.Value, send.Offset, send.Start, send.Outcome = int64(len(h.Sends)+1), -1, r.Now(), history.Unknown
		h.Sends = append(h.Sends, send)
	})
	record := &kgo.Record{Topic: send.Partition.Topic, Partition: send.Partition.Partition, Key: []byte(send.Key), Value: encode(send.Value)}
	if send.Tombstone {
		record.Value, record.Headers = nil, []kgo.RecordHeader{{Key: "value", Value: record.Value}}
	}
	return record, func(record *kgo.Record, err error) {
		r.edit(func(h *history.History) {
			ended := &h.Sends[send.Value-1]
			if ended.End = r.Now(); err == nil {
				ended.Offset, ended.Outcome = record.Offset, history.OK
				return
			}
			// No error rules out that an earlier attempt was stored.
			ended.Error, ended.OutOfSequence = err.Error(), errors.Is(err, kerr.OutOfOrderSequenceNumber)
		})
	}
}

func encode(value int64) []byte { return fmt.Appendf(nil, "%-64d", value) }

// decode gives a record that no client wrote the value 0, which no send has.
func decode(record *kgo.Record) history.Record {
	text := record.Value
	if text == nil && len(record.Headers) == 1 {
		text = record.Headers[0].Value // of a tombstone
	}
	value, err := strconv.ParseInt(string(bytes.TrimSpace(text)), 10, 64)
	if err != nil || !bytes.Equal(text, encode(value)) {
		value = 0
	}
	return history.Record{Partition: history.Partition{Topic: record.Topic, Partition: record.Partition}, Offset: record.Offset, Value: value}
}

func (r *recorder) beginTransaction() (id int) {
	r.edit(func(h *history.History) {
		id = len(h.Transactions) + 1
		h.Transactions = append(h.Transactions, history.Transaction{ID: id, Outcome: history.Failed})
	})
	return id
}

// commitTransaction records a call of commit.
func (r *recorder) commitTransaction(id int, commit func() error) error {
	decided := r.Now()
	err := commit()
	r.edit(func(h *history.History) {
		transaction := &h.Transactions[id-1]
		if transaction.Decided, transaction.Outcome = decided, outcomeOf(err); err != nil {
			transaction.Error = err.Error()
		}
	})
	return err
}

func outcomeOf(err error) history.Outcome {
	if err != nil {
		return history.Unknown
	}
	return history.OK
}

// polled records the records of a poll, if it has any, and returns them.
func (w *worker) polled(poll history.Poll, fetches kgo.Fetches) []history.Record {
	poll.Reader, poll.Start, poll.End = w.name, w.born, w.Now()
	for record := range fetches.RecordsAll() {
		poll.Records = append(poll.Records, decode(record))
	}
	if len(poll.Records) > 0 {
		w.edit(func(h *history.History) { h.Polls = append(h.Polls, poll) })
	}
	return poll.Records
}
