package console

import (
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
)

func TestAnOfflinePartitionIsNamedAndTheOthersAreListed(t *testing.T) {
	t.Parallel()
	b := openConsole(t, 3)
	_, err := b.admin.CreateTopic(t.Context(), 3, 1, nil, "payments")
	require.NoError(t, err)
	var lost int32
	for b.leaderOf("payments", lost) != 3 {
		lost++
	}
	records := payments(0, 3, 1)
	records[0].Partition, records[1].Partition, records[2].Partition = lost, (lost+1)%3, (lost+2)%3
	b.storePayments(records...)
	b.killBroker(3)
	b.awaitPartition("payments", lost, func(p kadm.PartitionDetail) bool { return p.Leader < 0 })

	b.visit("topics/payments", "The list is incomplete", "has no leader")
	b.listsPayments(2, 1)
	b.shoot("records-offline")
	b.filterRecords("key", "pay-0")
	b.sees("No record matches in the partitions that could be read.")
	b.visit("topics/payments/records?live=1", "It waits until every partition can be read")
	b.restartBroker(3)
	b.listsPayments(2, 0)
}

func TestSendAgainDoesNotTakeARecordOfALaterTopic(t *testing.T) {
	t.Parallel()
	b := openConsole(t, 1)
	b.createTopic("payments", 1)
	b.storePayments(payments(0, 1, 1)...)
	b.visit("topics/payments")
	b.openRecord("pay-0")
	// The page must not learn of the new topic before the click.
	b.evaluate(`{ const send = fetch; window.fetch = (url, options) => url.pathname.endsWith('/payments') ? new Promise(() => {}) : send(url, options); '' }`)
	_, err := b.admin.DeleteTopic(t.Context(), "payments")
	require.NoError(t, err)
	b.createTopic("payments", 1)
	b.storePayments(payments(7, 8, 1)...)
	b.press("Send again")
	b.sees("deleted and created again")
	b.counts("dialog", 0)
}
