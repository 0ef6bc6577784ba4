package web

import (
	"context"
	"math"
	"net/http"
	"slices"
	"strconv"
	"time"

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
			// With every node stopped, the last one seen still decides who may restart them.
			if node, ok := s.node(); ok {
				s.faultNode.Store(&node)
			}
			if answer, err := s.visitFaults(w, r, s.faultNode.Load(), h); err != nil {
				writeError(w, err)
			} else {
				writeJSON(w, http.StatusOK, answer)
			}
		})
	}
}

func (s *Server) visitFaults(w http.ResponseWriter, r *http.Request, node *Node, h faultHandler) (any, error) {
	if node == nil {
		return nil, errorf(http.StatusServiceUnavailable, "no node of this process is serving clients")
	}
	session, _, err := s.logIn(r, *node)
	if err != nil {
		return nil, err
	}
	v := &visit{Context: r.Context(), server: s, node: *node, image: node.Cluster.Image(), session: session, request: r, response: w}
	if err := v.needCluster(kmsg.ACLOperationAlter); err != nil {
		return nil, err
	}
	if node.Faults == nil {
		return nil, errorf(http.StatusForbidden, "%v", fault.ErrOff)
	}
	answer, err := h(v, node.Faults)
	if answer == nil {
		answer = faultsInForce(node.Faults)
	}
	return answer, err
}

func faultsInForce(i *fault.Injector) any {
	rules := []ruleView{}
	for _, rule := range i.Rules() {
		rules = append(rules, viewOfRule(rule))
	}
	return struct {
		Stopped  []int32          `json:"stopped"`
		Held     []fault.Follower `json:"held"`
		Requests []ruleView       `json:"requests"`
	}{append([]int32{}, i.Stopped()...), append([]fault.Follower{}, i.Held()...), rules}
}

// Node 0 can exist, so a broker that was left out must not be read as that.
var errNoBroker = errorf(http.StatusBadRequest, `name a "broker"`)

func onBroker(act func(*fault.Injector, int32) error) faultHandler {
	return func(v *visit, i *fault.Injector) (any, error) {
		var body struct{ Broker *int32 }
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
		var body struct {
			Broker *int32
			Topic  string
		}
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
	var body struct{ Brokers []int32 }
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
	return map[string]int32{"broker": leader}, err
}

func moveCoordinator(v *visit, i *fault.Injector) (any, error) {
	var move fault.CoordinatorMove
	if err := v.decode(&move); err != nil {
		return nil, err
	}
	coordinator, err := i.MoveCoordinator(v, move)
	return map[string]int32{"broker": coordinator}, err
}

func forceRebalance(v *visit, i *fault.Injector) (any, error) {
	var body struct{ Group string }
	if err := v.decode(&body); err != nil {
		return nil, err
	}
	return nil, i.Rebalance(v, body.Group)
}

// requestsBody is fault.Requests in JSON.
type requestsBody struct {
	API      string `json:"api,omitempty"`
	Topic    string `json:"topic,omitempty"`
	ClientID string `json:"clientId,omitempty"`
	Broker   *int32 `json:"broker,omitempty"`
	Times    int    `json:"times,omitempty"`
	DelayMs  int64  `json:"delayMs,omitempty"`
	// Fail is not called error, which is the field that marks a failed request.
	Fail string `json:"fail,omitempty"`
	Drop bool   `json:"drop,omitempty"`
}

type ruleView struct {
	ID int `json:"id"`
	requestsBody
	Hits int `json:"hits"`
}

func viewOfRule(r *fault.Rule) ruleView {
	return ruleView{r.ID, requestsBody{r.API, r.Topic, r.ClientID, r.Broker, r.Times, r.Delay.Milliseconds(), r.Error, r.Drop}, r.Hits()}
}

func disturbRequests(v *visit, i *fault.Injector) (any, error) {
	var b requestsBody
	if err := v.decode(&b); err != nil {
		return nil, err
	}
	if b.DelayMs < 0 || b.DelayMs > math.MaxInt32 {
		return nil, errorf(http.StatusBadRequest, "delayMs must be from 0 to %d", math.MaxInt32)
	}
	rule, err := i.Disturb(fault.Requests{
		API: b.API, Topic: b.Topic, ClientID: b.ClientID, Broker: b.Broker, Times: b.Times,
		Delay: time.Duration(b.DelayMs) * time.Millisecond, Error: b.Fail, Drop: b.Drop,
	})
	if err != nil {
		return nil, err
	}
	return viewOfRule(rule), nil
}

func endDisturbance(v *visit, i *fault.Injector) (any, error) {
	id, rules := v.request.PathValue("id"), i.Rules()
	at := slices.IndexFunc(rules, func(r *fault.Rule) bool { return strconv.Itoa(r.ID) == id })
	if at < 0 {
		return nil, errorf(http.StatusNotFound, "there is no rule %.30q", id)
	}
	rules[at].End()
	return nil, nil
}
