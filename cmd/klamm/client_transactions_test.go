package main

import (
	"fmt"
	"hash/crc32"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/klamm/klamm/broker/brokertest"
)

func (s shell) beginTransaction(id string, options ...kgo.Opt) *kgo.Client {
	producer := s.client(append(options, kgo.TransactionalID(id), kgo.DefaultProduceTopic("orders"))...)
	require.NoError(s.t, producer.BeginTransaction())
	require.NoError(s.t, producer.ProduceSync(s.t.Context(), kgo.StringRecord("open")).FirstErr())
	return producer
}

func TestRunningTransactionIsAbortedOnlyByFencing(t *testing.T) {
	t.Parallel()
	s := newShell(t, brokertest.Topic("orders", 1))
	require.Empty(t, s.rows("transactions"))
	producer := s.beginTransaction("ledger")
	s.pipe("behind\n", "produce orders")
	open := s.rows("transactions --open")
	require.Len(t, open, 1)
	require.Regexp(t, `(?s)ledger +Ongoing .*orders +0 +0\n`, s.run("transactions describe ledger"))
	require.Empty(t, s.rows("transactions hanging"))
	s.fails("", "transactions abort ledger", "not hanging", "--fence")
	s.fails("", fmt.Sprintf("transactions abort --producer-id %.0f", open[0]["producerId"]), "not hanging")
	s.fails("", "transactions abort nobody", "TRANSACTIONAL_ID_NOT_FOUND")

	require.Contains(t, s.run("transactions abort ledger --fence"), "fenced")
	require.Equal(t, "behind\n", s.run("consume orders -e"))
	require.Error(t, producer.EndTransaction(t.Context(), kgo.TryCommit))
	require.Empty(t, s.rows("transactions --open"))
	s.fails("", "transactions abort ledger --fence", "nothing was aborted")
}

func TestTransactionThatTheACLsHideIsNotTakenForHanging(t *testing.T) {
	t.Parallel()
	s := newSecuredShell(t)
	const asOperator = " -u operator --password secret --sasl SCRAM-SHA-256"
	s.pipe("secret", "users create operator"+asAdmin)
	s.run("acls allow operator -o all --cluster -t * --transactional-id *" + asAdmin)
	s.run("acls deny operator -o describe --transactional-id led*" + asAdmin)
	producer := s.beginTransaction("ledger", kgo.SASL(scram.Auth{User: "admin", Pass: "admin-secret"}.AsSha256Mechanism()))
	id, _, err := producer.ProducerID(t.Context())
	require.NoError(t, err)
	s.fails("", "transactions hanging"+asOperator, "Describe on every transactional id")
	s.fails("", fmt.Sprint("transactions abort --producer-id ", id, asOperator), "Describe on every transactional id")
	require.NoError(t, producer.EndTransaction(t.Context(), kgo.TryCommit))
	require.Equal(t, "open\n", s.run("consume orders -e"+asOperator))
}

func TestHangingTransactionIsFoundAndAborted(t *testing.T) {
	t.Parallel()
	s := newShell(t, brokertest.Topic("orders", 1), withACLs(), brokertest.Setting("transaction.partition.verification.enable", "false"))
	// A write that the coordinator never hears of, as from a client before Kafka 4.
	producer := s.client(kgo.TransactionalID("lost"), kgo.MaxVersions(kversion.V3_6_0()))
	id, epoch, err := producer.ProducerID(t.Context())
	require.NoError(t, err)
	record := kmsg.Record{Value: []byte("lost")}
	record.Length = int32(len(record.AppendTo(nil)) - 1)
	batch := kmsg.RecordBatch{Magic: 2, Attributes: 0x10, ProducerID: id, ProducerEpoch: epoch, NumRecords: 1, Records: record.AppendTo(nil)}
	batch.Length = int32(len(batch.AppendTo(nil)) - 12)
	batch.CRC = int32(crc32.Checksum(batch.AppendTo(nil)[21:], crc32.MakeTable(crc32.Castagnoli)))
	request := kmsg.NewPtrProduceRequest()
	request.TransactionID, request.Acks = new("lost"), -1
	request.Topics = []kmsg.ProduceRequestTopic{{Topic: "orders", Partitions: []kmsg.ProduceRequestTopicPartition{{Records: batch.AppendTo(nil)}}}}
	response, err := request.RequestWith(t.Context(), producer)
	require.NoError(t, err)
	require.Zero(t, response.Topics[0].Partitions[0].ErrorCode)
	running := s.beginTransaction("ledger")

	hanging := s.rows("transactions hanging")
	require.Len(t, hanging, 1)
	require.EqualValues(t, id, hanging[0]["producerId"])
	require.Contains(t, s.run(fmt.Sprint("transactions abort --producer-id ", id)), "partition orders-0: aborted")
	require.Empty(t, s.rows("transactions hanging orders:0"))
	require.NoError(t, running.EndTransaction(t.Context(), kgo.TryCommit))
	require.Equal(t, "open\n", s.run("consume orders -e"))
}
