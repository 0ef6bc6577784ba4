package history

import (
	"fmt"
	"strings"
)

// Anomaly is something that a correct cluster cannot show.
type Anomaly struct{ Kind, Detail string }

// Check returns the anomalies of a finished history.
//
// It tolerates what is normal for Kafka: gaps between offsets, other writes between
// those of a transaction, cycles that need a write-write edge, subscribers that jump
// between polls, and redelivery by a share group of what was not accepted.
func Check(h *History) []Anomaly {
	c := newChecker(h)
	c.checkPlaces()
	c.checkSendOrder()
	c.checkDurability()
	c.checkPollOrder()
	c.checkIsolation()
	c.checkCycles()
	c.checkCommits()
	c.checkGroups()
	c.checkAccepts()
	c.checkRegistry()
	c.checkLiveness()
	for _, set := range h.Replicas {
		c.checkReplicas(set)
	}
	return c.anomalies
}

// Report describes the first few anomalies of each kind.
func Report(anomalies []Anomaly) string {
	const examples = 5
	var kinds []string
	details := map[string][]string{}
	for _, anomaly := range anomalies {
		if details[anomaly.Kind] == nil {
			kinds = append(kinds, anomaly.Kind)
		}
		details[anomaly.Kind] = append(details[anomaly.Kind], anomaly.Detail)
	}
	var text strings.Builder
	for _, kind := range kinds {
		all := details[kind]
		fmt.Fprintf(&text, "%s (%d):\n  %s\n", kind, len(all), strings.Join(all[:min(len(all), examples)], "\n  "))
	}
	return text.String()
}

// checker is a history with its indexes.
type checker struct {
	*History
	sends        map[int64]*Send
	transactions map[int]Transaction
	logs         map[Partition]*Log
	// reads are the Polls, and one more for each final log.
	reads []Poll
	// places says where each value was first acknowledged or read.
	places    map[int64]Record
	anomalies []Anomaly
}

func newChecker(h *History) *checker {
	c := &checker{
		History: h, sends: map[int64]*Send{}, transactions: map[int]Transaction{},
		logs: map[Partition]*Log{}, places: map[int64]Record{},
	}
	for i := range h.Sends {
		c.sends[h.Sends[i].Value] = &h.Sends[i]
	}
	for _, transaction := range h.Transactions {
		c.transactions[transaction.ID] = transaction
	}
	c.reads = append(c.reads, h.Polls...)
	for i, log := range h.Logs {
		c.logs[log.Partition] = &h.Logs[i]
		c.reads = append(c.reads, Poll{Reader: "the final read", Mode: Assigned, End: log.ReadAt, Records: log.Records})
	}
	return c
}

func (c *checker) found(kind, format string, args ...any) {
	c.anomalies = append(c.anomalies, Anomaly{kind, fmt.Sprintf(format, args...)})
}

func (r Record) String() string {
	return fmt.Sprintf("value %d at %s@%d", r.Value, r.Partition, r.Offset)
}

// checkLiveness looks for what is still stuck after the faults.
func (c *checker) checkLiveness() {
	for _, log := range c.Logs {
		if !log.Writable {
			c.found("unwritable", "%s takes no writes", log.Partition)
		}
		if log.LastStableOffset < log.HighWatermark {
			c.found("hanging-transaction", "%s is stable only up to %d of %d", log.Partition, log.LastStableOffset, log.HighWatermark)
		}
	}
	for _, id := range c.OpenTransactions {
		c.found("hanging-transaction", "the transaction of %s never ends", id)
	}
}
