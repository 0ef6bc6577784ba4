package doctor

import (
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/observe"
	"github.com/klamm/klamm/protocol"
)

func (e *examination) checkTransactions() {
	for _, p := range e.sortedPartitions() {
		open, _ := p.HighWatermark.Passed(p.LastStable)
		if p.LastStable == p.HighWatermark.Now() || open < observe.Window || protocol.IsInternalTopic(p.Topic) {
			continue
		}
		if e.isMirrored(p.Topic) {
			continue // the transaction is the source's, and nothing here can end it
		}
		name := "a transaction"
		if e.May(kmsg.ACLOperationRead, kmsg.ACLResourceTypeTopic, p.Topic) {
			name = fmt.Sprintf("a transaction of producer %d", p.OpenProducerID)
		}
		for _, transaction := range e.Survey.Transactions {
			if transaction.ProducerID == p.OpenProducerID && e.maySee(kmsg.ACLResourceTypeTransactionalId, transaction.ID) {
				name = fmt.Sprintf("transaction %q (producer %d)", transaction.ID, p.OpenProducerID)
			}
		}
		finding := Finding{
			Kind: OpenTransaction, Severity: Warning, Topic: p.Topic, Partition: &p.Partition,
			Evidence: fmt.Sprintf("%s has been open for at least %s, from offset %d; read_committed consumers cannot see the %s from there on",
				name, span(open), p.LastStable, records(p.HighWatermark.Now()-p.LastStable)),
			Advice: "Have its producer commit or abort, or abort it and fence the producer with klamm transactions abort ID --fence. " +
				"If klamm transactions hanging lists it, no coordinator will end it: use klamm transactions abort --producer-id N. A lower transaction.timeout.ms bounds the wait next time.",
		}
		held := slices.DeleteFunc(slices.Clone(e.readBy[p.Topic]), func(g *group) bool {
			return !slices.ContainsFunc(g.places, func(at *place) bool { return at.Partition == p && at.reader != nil && at.reader.ReadCommitted })
		})
		if len(held) > 0 {
			finding.Severity = Critical
		}
		e.findForReaders(finding, held)
	}
}
