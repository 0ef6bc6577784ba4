package web

import (
	"math"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/klamm/klamm/broker/internal/fault"
)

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
