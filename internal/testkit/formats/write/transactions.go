package main

import (
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// writeTransactions has three each write a record, and commit an offset for the group of its name.
// The last stays open.
func (s *scribe) writeTransactions() (timesOut time.Time) {
	s.createTopic("payments", 1, nil)
	check(s.beginTransaction("committed", time.Minute).EndTransaction(s.ctx, kgo.TryCommit))
	check(s.beginTransaction("aborted", time.Minute).EndTransaction(s.ctx, kgo.TryAbort))
	s.await(func() bool {
		return s.transactionState("committed")+s.transactionState("aborted") == "CompleteCommitCompleteAbort"
	})
	const timeout = 2 * time.Second
	timesOut = time.Now().Add(timeout)
	s.beginTransaction("open", timeout)
	return timesOut
}

func (s *scribe) beginTransaction(id string, timeout time.Duration) *kgo.Client {
	client := s.newClient(kgo.TransactionalID(id), kgo.TransactionTimeout(timeout))
	check(client.BeginTransaction())
	s.produce(client, "payments", id+"=1")

	commit := kmsg.NewPtrTxnOffsetCommitRequest()
	commit.TransactionalID, commit.Group = id, id
	commit.Topics = []kmsg.TxnOffsetCommitRequestTopic{{
		Topic: "orders", TopicID: s.topicID("orders"), Partitions: []kmsg.TxnOffsetCommitRequestTopicPartition{{Offset: 7, LeaderEpoch: -1}},
	}}
	var err error
	commit.ProducerID, commit.ProducerEpoch, err = client.ProducerID(s.ctx)
	check(err)
	checkCode(must(commit.RequestWith(s.ctx, client)).Topics[0].Partitions[0].ErrorCode)
	return client
}

func (s *scribe) transactionState(id string) string {
	return must(s.admin.DescribeTransactions(s.ctx, id))[id].State
}
