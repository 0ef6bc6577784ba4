package txn

import (
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/protocol"
)

// Connection is the one that a request came on. The zero value stands for none.
type Connection struct {
	ID     uint64
	Opened time.Time
}

// maxConnections bounds those that a transaction remembers. Most clients use one.
const maxConnections = 16

func (t *transaction) noteConnection(from Connection) {
	if from.ID != 0 && !slices.Contains(t.connections, from.ID) {
		t.connections = append(t.connections[max(0, len(t.connections)-maxConnections+1):], from.ID)
	}
}

// ErrConnectionInDoubt asks the caller to try again if the request's connection
// stays open for a moment. A client closes the one that it gives up.
var ErrConnectionInDoubt = protocol.Errorf(kerr.CoordinatorLoadInProgress, "this connection is older than the transaction and has had no part in it")

// checkConnection keeps a late EndTxn of the older flow from ending the next
// transaction, which has the same epoch. Such a request was left on a connection
// that its client gave up before that transaction began. So one that is as old,
// and has not spoken for the transaction, is in doubt.
//
// If the client has been seen to move on from that connection, being open is not
// proof enough, for a proxy may hold it. It must ask twice: a live client does.
func (t *transaction) checkConnection(from Connection) error {
	known := t.began
	if known.IsZero() {
		known = t.loaded // the transaction's start is on another broker's clock
	}
	spoke := slices.Contains(t.connections, from.ID)
	if from.ID == 0 || t.firstOfEpoch || spoke || from.ID == t.endedOn || from.Opened.After(known) {
		if t.endedOn = from.ID; !spoke {
			t.movedAt = time.Now()
		}
		return nil
	}
	t.noteConnection(from)
	if from.Opened.After(t.movedAt) {
		return ErrConnectionInDoubt
	}
	return protocol.Errorf(kerr.CoordinatorLoadInProgress, "the producer of %q has since moved to another connection; send EndTxn again", t.id)
}
