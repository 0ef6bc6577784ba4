package admin

import (
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
)

// TransactionSummary is a transaction as the commands and the HTTP API show one.
type TransactionSummary struct {
	TransactionalID string `json:"transactionalId"`
	State           string `json:"state"`
	ProducerID      int64  `json:"producerId"`
	ProducerEpoch   int16  `json:"producerEpoch"`
	Coordinator     int32  `json:"coordinator"`
	TimeoutMs       int32  `json:"timeoutMs"`
	// OpenMs is null unless a transaction is under way.
	OpenMs *int64 `json:"openMs"`
}

// SummarizeTransaction takes the transaction's age from this machine's clock.
func SummarizeTransaction(t kadm.DescribedTransaction) TransactionSummary {
	summary := TransactionSummary{t.TxnID, t.State, t.ProducerID, t.ProducerEpoch, t.Coordinator, t.TimeoutMillis, nil}
	if IsRunning(t) && t.StartTimestamp >= 0 {
		summary.OpenMs = new(max(time.Since(time.UnixMilli(t.StartTimestamp)), 0).Milliseconds())
	}
	return summary
}

// HangingSummary is a transaction that hangs in one partition.
type HangingSummary struct {
	Topic         string `json:"topic"`
	Partition     int32  `json:"partition"`
	ProducerID    int64  `json:"producerId"`
	ProducerEpoch int16  `json:"producerEpoch"`
	StartOffset   int64  `json:"startOffset"`
	LastTimestamp int64  `json:"lastTimestamp"`
}

// SummarizeHanging returns a list that is not nil.
func SummarizeHanging(hanging []kadm.DescribedProducer) []HangingSummary {
	summaries := []HangingSummary{}
	for _, p := range hanging {
		summaries = append(summaries, HangingSummary{p.Topic, p.Partition, p.ProducerID, p.ProducerEpoch, p.CurrentTxnStartOffset, p.LastTimestamp})
	}
	return summaries
}
