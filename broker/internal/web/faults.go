package web

import (
	"context"
	"net/http"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/fault"
)

// A faultHandler's answer may be nil, which stands for the faults then in force.
type faultHandler func(*visit, *fault.Injector) (any, error)

// routeFaults adds routes that, unlike those of enter, outlast the node that
// they work through: stopping it may be the very thing that is asked for.
func (s *Server) routeFaults(mux router) {
	for pattern, h := range map[string]faultHandler{
		"GET /api/v1/faults":                   func(*visit, *fault.Injector) (any, error) { return nil, nil },
		"DELETE /api/v1/faults":                func(_ *visit, i *fault.Injector) (any, error) { i.Clear(); return nil, nil },
		"POST /api/v1/faults/stop":             onBroker((*fault.Injector).Stop),
		"POST /api/v1/faults/kill":             onBroker((*fault.Injector).Kill),
		"POST /api/v1/faults/restart":          restartBrokers,
		"POST /api/v1/faults/move-leader":      moveLeader,
		"POST /api/v1/faults/move-coordinator": moveCoordinator,
		"POST /api/v1/faults/hold":             onFollower((*fault.Injector).Hold),
		"POST /api/v1/faults/release":          onFollower((*fault.Injector).Release),
		"POST /api/v1/faults/rebalance":        forceRebalance,
		"POST /api/v1/faults/requests":         disturbRequests,
		"DELETE /api/v1/faults/requests/{id}":  endDisturbance,
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			if answer, err := s.visitFaults(w, r, h); err != nil {
				writeError(w, s.redact(err))
			} else {
				writeJSON(w, http.StatusOK, answer)
			}
		})
	}
}

// visitAsAdministrator admits whoever may alter the cluster.
func (s *Server) visitAsAdministrator(w http.ResponseWriter, r *http.Request) (*visit, error) {
	// With every node stopped, the last one seen still decides who may restart them.
	if node, ok := s.node(); ok {
		s.faultNode.Store(&node)
	}
	node := s.faultNode.Load()
	if node == nil {
		return nil, errorf(http.StatusServiceUnavailable, "no node of this process is serving clients")
	}
	session, _, err := s.logIn(r, *node)
	if err != nil {
		return nil, err
	}
	v := &visit{Context: asActor(r, session), server: s, node: *node, image: node.Metadata.Image(), session: session, request: r, response: w}
	return v, v.needCluster(kmsg.ACLOperationAlter)
}

func (s *Server) visitFaults(w http.ResponseWriter, r *http.Request, h faultHandler) (any, error) {
	v, err := s.visitAsAdministrator(w, r)
	if err != nil {
		return nil, err
	}
	node := v.node
	if node.Faults == nil {
		return nil, errorf(http.StatusForbidden, "%v", fault.ErrOff)
	}
	answer, err := h(v, node.Faults)
	if answer == nil {
		answer = faultsInForce(node.Faults)
	}
	return answer, err
}

type faultsView struct {
	Stopped  []int32          `json:"stopped"`
	Held     []fault.Follower `json:"held"`
	Requests []ruleView       `json:"requests"`
}

func faultsInForce(i *fault.Injector) faultsView {
	rules := []ruleView{}
	for _, rule := range i.Rules() {
		rules = append(rules, viewOfRule(rule))
	}
	return faultsView{append([]int32{}, i.Stopped()...), append([]fault.Follower{}, i.Held()...), rules}
}

type (
	brokerBody struct {
		Broker *int32 `json:"broker"`
	}
	followerBody struct {
		Broker *int32 `json:"broker"`
		Topic  string `json:"topic"`
	}
	restartBody struct {
		Brokers []int32 `json:"brokers"`
	}
	rebalanceBody struct {
		Group string `json:"group"`
	}
	// moveView names the new leader or coordinator.
	moveView struct {
		Broker int32 `json:"broker"`
	}
)

// Node 0 can exist, so a broker that was left out must not be read as that.
var errNoBroker = errorf(http.StatusBadRequest, `name a "broker"`)

func onBroker(act func(*fault.Injector, int32) error) faultHandler {
	return func(v *visit, i *fault.Injector) (any, error) {
		var body brokerBody
		if err := v.decode(&body); err != nil {
			return nil, err
		}
		if body.Broker == nil {
			return nil, errNoBroker
		}
		return nil, act(i, *body.Broker)
	}
}

func onFollower(act func(*fault.Injector, context.Context, fault.Follower) error) faultHandler {
	return func(v *visit, i *fault.Injector) (any, error) {
		var body followerBody
		if err := v.decode(&body); err != nil {
			return nil, err
		}
		if body.Broker == nil {
			return nil, errNoBroker
		}
		return nil, act(i, v, fault.Follower{Broker: *body.Broker, Topic: body.Topic})
	}
}

func restartBrokers(v *visit, i *fault.Injector) (any, error) {
	var body restartBody
	if err := v.decode(&body); err != nil {
		return nil, err
	}
	return nil, i.Restart(v, body.Brokers...)
}

func moveLeader(v *visit, i *fault.Injector) (any, error) {
	var move fault.LeaderMove
	if err := v.decode(&move); err != nil {
		return nil, err
	}
	leader, err := i.MoveLeader(v, move)
	return moveView{leader}, err
}

func moveCoordinator(v *visit, i *fault.Injector) (any, error) {
	var move fault.CoordinatorMove
	if err := v.decode(&move); err != nil {
		return nil, err
	}
	coordinator, err := i.MoveCoordinator(v, move)
	return moveView{coordinator}, err
}

func forceRebalance(v *visit, i *fault.Injector) (any, error) {
	var body rebalanceBody
	if err := v.decode(&body); err != nil {
		return nil, err
	}
	return nil, i.Rebalance(v, body.Group)
}
