package api

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/coordinator/view"
	"github.com/klamm/klamm/protocol"
)

// What the handlers of the coordinators' APIs share.

// routineGroupCodes are steps of the group protocols, which clients take by
// themselves, and so are not worth a line in the log.
var routineGroupCodes = []error{
	kerr.NotCoordinator, kerr.CoordinatorLoadInProgress, kerr.RebalanceInProgress, kerr.MemberIDRequired,
	kerr.UnknownMemberID, kerr.IllegalGeneration, kerr.StaleMemberEpoch, kerr.GroupIDNotFound,
}

// groupCode returns the code for a coordinator's error, and logs it as a
// refusal unless it is routine.
func (c *call) groupCode(err error) int16 {
	if err == nil || slices.ContainsFunc(routineGroupCodes, func(code error) bool { return errors.Is(err, code) }) {
		return protocol.ErrorCode(err)
	}
	return c.refused(err)
}

// groupMessage is the message for err in a heartbeat's reply. Kafka gives none
// where the code only sends the client away.
func groupMessage(err error) *string {
	switch protocol.ErrorCode(err) {
	case kerr.NotCoordinator.Code, kerr.CoordinatorLoadInProgress.Code, kerr.CoordinatorNotAvailable.Code:
		return nil
	}
	return messageUnlessDenied(err)
}

// checkGroup returns GROUP_AUTHORIZATION_FAILED unless the operation is allowed.
func (c *call) checkGroup(operation kmsg.ACLOperation, group string) error {
	if c.mayGroup(operation, group) {
		return nil
	}
	return protocol.Errorf(kerr.GroupAuthorizationFailed, "%s on group %q is not allowed", operation, group)
}

// transactionCode returns the code for a transaction coordinator's error, and
// logs it as a refusal unless the client gets past it by itself.
func (c *call) transactionCode(err error, knowsFenced bool) int16 {
	if protocol.ErrorCode(err) != kerr.ConcurrentTransactions.Code {
		c.groupCode(err)
	}
	return fencedCode(err, knowsFenced)
}

// fencedCode returns err's code, in the older word for a fenced producer unless
// the client knows PRODUCER_FENCED.
func fencedCode(err error, knowsFenced bool) int16 {
	code := protocol.ErrorCode(err)
	if code == kerr.ProducerFenced.Code && !knowsFenced {
		return kerr.InvalidProducerEpoch.Code
	}
	return code
}

// checkTransaction returns TRANSACTIONAL_ID_AUTHORIZATION_FAILED unless the operation is allowed.
func (c *call) checkTransaction(operation kmsg.ACLOperation, id string) error {
	if c.mayTransaction(operation, id) {
		return nil
	}
	return protocol.Errorf(kerr.TransactionalIDAuthorizationFailed, "%s on transactional id %q is not allowed", operation, id)
}

// groupClient returns the sender as a group records it.
func (c *call) groupClient() view.Client {
	return view.Client{
		ID:          c.Header.ClientID,
		Host:        "/" + javaAddress(c.Conn.Session.Host),
		MayDescribe: c.seesTopic,
	}
}

// javaAddress writes an IPv6 address as Kafka does, with no run of zeros left out.
func javaAddress(host string) string {
	address, err := netip.ParseAddr(host)
	if err != nil || address.Is4() {
		return host
	}
	raw := address.As16()
	groups := make([]string, len(raw)/2)
	for i := range groups {
		groups[i] = fmt.Sprintf("%x", int(raw[2*i])<<8|int(raw[2*i+1]))
	}
	return strings.Join(groups, ":")
}
