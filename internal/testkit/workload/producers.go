package workload

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/klamm/klamm/internal/testkit/history"
)

// maxUnanswered bounds an idempotent producer's backlog for one partition.
const maxUnanswered = 24

// draw makes up a send. Most keys come again soon, and some seldom, so that
// compaction has both to drop and to keep.
func (w *worker) draw(partition history.Partition, transaction int) history.Send {
	key := fmt.Sprint("key-", w.luck.IntN(1+w.luck.IntN(200)))
	tombstone := partition.Topic == compactedTopic && w.luck.IntN(4) == 0
	return history.Send{Record: history.Record{Partition: partition}, Producer: w.name, Key: key, Tombstone: tombstone, Transaction: transaction}
}

// produce writes without waiting for answers, so that batches are in flight at
// any fault, and one partition's outage does not spare the others.
func (w *worker) produce(ctx context.Context) {
	var answered sync.WaitGroup
	defer answered.Wait()
	w.withClient(ctx, nil, func(l life, client *kgo.Client) {
		var failed atomic.Bool
		unanswered := make([]atomic.Int32, len(inputs))
		for w.pause(l) && !failed.Load() {
			at := w.luck.IntN(len(inputs))
			for count := 1 + w.luck.IntN(6); count > 0 && unanswered[at].Load() < maxUnanswered; count-- {
				record, ended := w.beginSend(w.draw(inputs[at], 0))
				unanswered[at].Add(1)
				answered.Add(1)
				client.Produce(l.work, record, func(record *kgo.Record, err error) {
					defer answered.Done()
					ended(record, err)
					unanswered[at].Add(-1)
					if err == nil {
						w.successes.Add(1)
					} else {
						failed.Store(true)
					}
				})
			}
		}
		_ = client.Flush(l.work) // each send has its own result
	})
}

// sendAll returns once every send is answered.
func (w *worker) sendAll(l life, client *kgo.Client, sends []history.Send) error {
	results := make(chan error, len(sends))
	for _, send := range sends {
		record, ended := w.beginSend(send)
		client.Produce(l.work, record, func(record *kgo.Record, err error) {
			ended(record, err)
			results <- err
		})
	}
	var err error
	for left, crashed := len(sends), l.work.Done(); left > 0; {
		select {
		case result := <-results:
			err, left = errors.Join(err, result), left-1
		case <-crashed:
			client.Close() // which fails the rest
			crashed = nil
		}
	}
	return err
}

// transact commits most and aborts some. After any error it leaves the
// transaction to its timeout, or to the next client with the same id.
func (w *worker) transact(ctx context.Context) {
	id := w.role
	if w.luck.IntN(4) == 0 {
		id = w.name // which no successor takes over
	}
	options := []kgo.Opt{kgo.TransactionalID(id), kgo.TransactionTimeout(w.Timeout)}
	if w.luck.IntN(2) == 0 {
		// Before KIP-890 a client keeps one epoch from each transaction to the next.
		w.name += "-v1"
		options = append(options, kgo.MaxVersions(kversion.V3_7_0()), w.withoutRetries(kmsg.EndTxn))
	}
	w.withClient(ctx, options, func(l life, client *kgo.Client) {
		for w.pause(l) && client.BeginTransaction() == nil {
			transaction := w.beginTransaction()
			for range 1 + w.luck.IntN(2) {
				sends := make([]history.Send, 1+w.luck.IntN(3))
				for i := range sends {
					sends[i] = w.draw(inputs[w.luck.IntN(len(inputs))], transaction)
				}
				if w.sendAll(l, client, sends) != nil {
					return
				}
				sleep(l, w.around(w.Pace))
			}
			if w.endTransaction(l, client, transaction) != nil {
				return
			}
		}
	})
}

var errAbandoned = errors.New("the client crashes with its transaction open")

func (w *worker) endTransaction(l life, client *kgo.Client, transaction int) error {
	switch dice := w.luck.IntN(100); {
	case dice == 0:
		return errAbandoned
	case dice < 25:
		return client.EndTransaction(l.work, kgo.TryAbort)
	}
	err := w.commitTransaction(transaction, func() error { return client.EndTransaction(l.work, kgo.TryCommit) })
	if err == nil {
		w.successes.Add(1)
	}
	return err
}

var errNotCommitted = errors.New("the client gave the commit up")

// copy reads, writes a copy of each record, and commits its offsets in the same transaction.
func (w *worker) copy(ctx context.Context) {
	l, end := w.begin(ctx, append(w.groupOptions(copierGroup), kgo.TransactionalID(w.role), kgo.TransactionTimeout(w.Timeout))...)
	if w.Seed%4 >= 2 {
		l.options = append(l.options, kgo.ServerSideBalancer())
	}
	defer l.crash()
	session, err := kgo.NewGroupTransactSession(l.options...)
	if err != nil {
		panic(err) // the options are wrong
	}
	defer session.Close()
	defer end()
	for sleep(l, w.around(2*w.Pace)) {
		fetches := session.PollRecords(l, 200)
		if fetches.NumRecords() == 0 {
			continue
		}
		transaction := w.beginTransaction()
		var copies []history.Send
		for _, record := range w.polled(history.Poll{Mode: history.Subscribed, Group: copierGroup, Transaction: transaction}, fetches) {
			send := w.draw(history.Partition{Topic: copiesTopic, Partition: w.luck.Int32N(partitionCounts[copiesTopic])}, transaction)
			send.Source = record.Value
			copies = append(copies, send)
		}
		if session.Begin() != nil || w.sendAll(l, session.Client(), copies) != nil || w.endCopies(l, session, transaction) != nil {
			return
		}
	}
}

func (w *worker) endCopies(l life, session *kgo.GroupTransactSession, transaction int) error {
	if w.luck.IntN(8) == 0 {
		_, err := session.End(l.work, kgo.TryAbort)
		return err
	}
	return w.commitTransaction(transaction, func() error {
		committed, err := session.End(l.work, kgo.TryCommit)
		if err != nil || !committed {
			return errors.Join(errNotCommitted, err)
		}
		w.successes.Add(1)
		return nil
	})
}
