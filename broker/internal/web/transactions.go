package web

import (
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/internal/admin"
	"github.com/klamm/klamm/protocol"
)

func init() {
	enter("GET /api/v1/transactions", (*visit).listTransactions)
	enter("GET /api/v1/transactions/hanging", (*visit).findHanging)
	enter("POST /api/v1/transactions/abort", (*visit).abortTransaction)
}

type transactionList struct {
	Transactions []transactionView `json:"transactions"`
	Gaps         []string          `json:"gaps,omitempty"`
}

type transactionView struct {
	admin.TransactionSummary
	StartTimestamp int64 `json:"startTimestamp"`
	// Partitions are by topic, of those that the asker may describe.
	Partitions map[string][]int32 `json:"partitions"`
}

type hangingList struct {
	Hanging []admin.HangingSummary `json:"hanging"`
	Gaps    []string               `json:"gaps,omitempty"`
}

type abortRequest struct {
	TransactionalID string `json:"transactionalId"`
	ProducerID      *int64 `json:"producerId"`
	Fence           bool   `json:"fence"`
	// StartTimestamp tells the transaction that was listed from the producer's next one.
	StartTimestamp *int64 `json:"startTimestamp"`
}

type abortView struct {
	Fenced  bool                   `json:"fenced"`
	Aborted []admin.HangingSummary `json:"aborted"`
	Gaps    []string               `json:"gaps,omitempty"`
}

func (v *visit) listTransactions() (any, error) {
	list := transactionList{Transactions: []transactionView{}}
	// ListTransactions leaves these out without a word.
	if log := v.image.Topic(protocol.TransactionStateTopic); log != nil {
		for _, partition := range log.Partitions {
			if partition.Leader == metadata.NoLeader {
				list.Gaps = []string{"some transactions have no coordinator, and are left out"}
			}
		}
	}
	return &list, v.administer(func(client *kgo.Client) error {
		running, err := admin.RunningTransactions(v, kadm.NewClient(client))
		for _, t := range running {
			view := transactionView{admin.SummarizeTransaction(t), t.StartTimestamp, map[string][]int32{}}
			for _, topic := range t.Topics.Sorted() {
				view.Partitions[topic.Topic] = topic.Partitions
			}
			list.Transactions = append(list.Transactions, view)
		}
		list.Gaps = append(list.Gaps, v.gapsOf(err)...)
		return nil
	})
}

// gapsOf words the errors of a job that has answered in part.
func (v *visit) gapsOf(err error) (gaps []string) {
	if shards, ok := errors.AsType[*kadm.ShardErrors](err); ok {
		for _, shard := range shards.Errs {
			if shard.Broker.NodeID < 0 {
				return []string{"some coordinators or leaders cannot be found"}
			}
			gaps = append(gaps, fmt.Sprintf("broker %d gave no answer", shard.Broker.NodeID))
		}
		return gaps
	}
	if err == nil {
		return nil
	}
	return strings.Split(v.server.explain(err), "\n")
}

// readablePartitions returns those whose producers the visitor may ask for, and a gap if that is not all.
func (v *visit) readablePartitions() (partitions kadm.TopicsSet, gaps []string, err error) {
	for topic := range v.image.Topics() {
		if !v.may(kmsg.ACLOperationRead, kmsg.ACLResourceTypeTopic, topic.Name) {
			gaps = []string{fmt.Sprintf("the topics on which %s lacks the right READ were not searched", v.session.Principal)}
			continue
		}
		for partition := range int32(len(topic.Partitions)) {
			partitions.Add(topic.Name, partition)
		}
	}
	if len(partitions) == 0 && gaps != nil {
		err = errorf(http.StatusForbidden, "%s may not do this without the right READ on the topics to search", v.session.Principal)
	}
	return partitions, gaps, err
}

// findHanging needs Describe on the cluster to read the ACLs, which tell whether any transaction is hidden from the visitor.
func (v *visit) findHanging() (any, error) {
	if err := v.needCluster(kmsg.ACLOperationDescribe); err != nil {
		return nil, err
	}
	partitions, gaps, err := v.readablePartitions()
	if err != nil {
		return nil, err
	}
	var list hangingList
	return &list, v.administer(func(client *kgo.Client) error {
		hanging, err := admin.Hanging(v, client, partitions)
		if err != nil && statusOf(err) == http.StatusForbidden {
			return err
		}
		list = hangingList{admin.SummarizeHanging(hanging), append(gaps, v.gapsOf(err)...)}
		return nil
	})
}

func (v *visit) abortTransaction() (any, error) {
	var body abortRequest
	if err := v.decode(&body); err != nil {
		return nil, err
	}
	if (body.TransactionalID == "") == (body.ProducerID == nil) || body.ProducerID != nil && *body.ProducerID < 0 {
		return nil, errorf(http.StatusBadRequest, "name either a transactionalId or a producerId of 0 or more")
	}
	view := abortView{Aborted: []admin.HangingSummary{}}
	err := v.administer(func(client *kgo.Client) error {
		t, err := v.transactionOf(kadm.NewClient(client), body)
		switch {
		case err != nil:
			return err
		case body.StartTimestamp != nil && (*body.StartTimestamp != t.StartTimestamp || !admin.IsRunning(t)):
			return errorf(http.StatusConflict, "that transaction has ended meanwhile, so nothing was aborted")
		case !body.Fence || t.State != "Ongoing":
			return v.abortHanging(client, t, &view)
		}
		if err := v.need(kmsg.ACLOperationWrite, kmsg.ACLResourceTypeTransactionalId, t.TxnID); err != nil {
			return err
		}
		view.Fenced = true
		return admin.Fence(v, client, t)
	})
	switch {
	case errors.Is(err, admin.ErrStillRunning):
		return nil, errorf(http.StatusConflict, `%v; "fence": true aborts it now, and shuts its producer out`, err)
	case errors.Is(err, admin.ErrDecided), errors.Is(err, admin.ErrNotOpen):
		return nil, errorf(http.StatusConflict, "%v", err)
	}
	return view, err
}

func (v *visit) transactionOf(client *kadm.Client, named abortRequest) (kadm.DescribedTransaction, error) {
	if named.ProducerID != nil {
		return admin.TransactionOfProducer(v, client, *named.ProducerID)
	}
	if err := v.need(kmsg.ACLOperationDescribe, kmsg.ACLResourceTypeTransactionalId, named.TransactionalID); err != nil {
		return kadm.DescribedTransaction{}, err
	}
	return admin.Transaction(v, client, named.TransactionalID)
}

func (v *visit) abortHanging(client *kgo.Client, t kadm.DescribedTransaction, view *abortView) error {
	if err := v.needCluster(kmsg.ACLOperationAlter); err != nil {
		return err
	}
	partitions, gaps, err := v.readablePartitions()
	if err != nil {
		return err
	}
	hanging, err := admin.HangingOf(v, client, t, partitions)
	if len(hanging) == 0 {
		return err
	}
	view.Aborted, view.Gaps = admin.SummarizeHanging(hanging), append(gaps, v.gapsOf(err)...)
	for done, p := range hanging {
		if err := admin.AbortHanging(v, kadm.NewClient(client), p); err != nil {
			return fmt.Errorf("aborted in %d of %d partitions, and then %s-%d failed: %w", done, len(hanging), p.Topic, p.Partition, err)
		}
	}
	return nil
}
