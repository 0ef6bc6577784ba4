package endtoend_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/internal/wiretest"
)

func TestEndLeftOnAnOldConnectionCannotEndTheNextTransaction(t *testing.T) {
	r := start(t, older, 1)
	r.write(0, "first")
	abandoned := r.conn(1)
	delete(r.conns, 1)
	r.conclude(true)

	r.write(0, "aborted")
	late := &kmsg.EndTxnRequest{TransactionalID: id, ProducerID: r.producerID, ProducerEpoch: r.epoch, Commit: true}
	r.code(kerr.CoordinatorLoadInProgress, wiretest.Ask[*kmsg.EndTxnResponse](t, abandoned, 4, late).ErrorCode)
	r.conclude(false)
	require.Equal(t, []string{"first"}, r.stable(0))

	r.write(0, "ended by a client that asks again")
	r.code(kerr.CoordinatorLoadInProgress, wiretest.Ask[*kmsg.EndTxnResponse](t, abandoned, 4, late).ErrorCode)
	r.code(nil, wiretest.Ask[*kmsg.EndTxnResponse](t, abandoned, 4, late).ErrorCode)

	r.write(0, "ended from a new connection")
	r.tick()
	r.code(nil, wiretest.Ask[*kmsg.EndTxnResponse](t, wiretest.Dial(t, r.cluster.Addrs()[0]), 4, late).ErrorCode)
}
