package reference

import (
	"fmt"
	"strconv"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/internal/testkit/wiretest"
)

// firstNode takes the requests that have no reason to go elsewhere.
const firstNode = 1

// transactionCoordinator is a type of FindCoordinator; 0 is that of a group.
const transactionCoordinator int8 = 1

// connection returns the actor's connection to the node that a step is for.
func (p *play) connection(s *step, a *actor, request kmsg.Request) (*wiretest.Conn, error) {
	node, err := p.route(s, request)
	if err != nil {
		return nil, err
	}
	return p.cluster.connect(a, node)
}

func (p *play) route(s *step, request kmsg.Request) (int32, error) {
	if node, err := strconv.ParseInt(s.via, 10, 32); err == nil {
		return int32(node), nil
	}
	node, err := p.coordinatorOf(request)
	if s.via == "stranger" {
		node = node%int32(len(p.cluster.nodes)) + 1
	}
	return node, err
}

// coordinatorOf returns the coordinator of what a request names, or the first
// node if it names nothing that has one.
func (p *play) coordinatorOf(request kmsg.Request) (int32, error) {
	find := kmsg.NewPtrFindCoordinatorRequest()
	switch r := request.(type) {
	case *kmsg.DescribeGroupsRequest:
		find.CoordinatorKeys = r.Groups
	case *kmsg.DeleteGroupsRequest:
		find.CoordinatorKeys = r.Groups
	case *kmsg.ConsumerGroupDescribeRequest:
		find.CoordinatorKeys = r.Groups
	case *kmsg.StreamsGroupDescribeRequest:
		find.CoordinatorKeys = r.Groups
	case *kmsg.DescribeTransactionsRequest:
		find.CoordinatorKeys, find.CoordinatorType = r.TransactionalIDs, transactionCoordinator
	case *kmsg.TxnOffsetCommitRequest:
		find.CoordinatorKeys = []string{r.Group}
	default:
		if id := topField(request, "TransactionalID"); id.IsValid() {
			find.CoordinatorKeys, find.CoordinatorType = []string{id.String()}, transactionCoordinator
		} else if group := topField(request, "Group"); group.IsValid() {
			find.CoordinatorKeys = []string{group.String()}
		}
	}
	if len(find.CoordinatorKeys) == 0 || len(p.cluster.nodes) == 1 {
		return firstNode, nil
	}
	found, err := askAsAdmin[*kmsg.FindCoordinatorResponse](p, firstNode, find)
	if err != nil {
		return 0, err
	}
	return found.Coordinators[0].NodeID, kerr.ErrorForCode(found.Coordinators[0].ErrorCode)
}

// askAsAdmin sends a request of the player's own, at its latest version and on a
// connection that no step uses.
func askAsAdmin[Response kmsg.Response](p *play, node int32, request kmsg.Request) (response Response, err error) {
	backstage := p.cast("")
	backstage.name = defaultActor
	conn, err := p.cluster.connect(backstage, node)
	if err != nil {
		return response, err
	}
	request.SetVersion(request.MaxVersion())
	done := p.cluster.exchange(conn, request, false)
	response, ok := done.outcome.response.(Response)
	if done.err == nil && !ok {
		return response, fmt.Errorf("node %d hung up on %s", node, kmsg.NameForKey(request.Key()))
	}
	return response, done.err
}
