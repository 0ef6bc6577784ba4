package web

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/events"
)

func init() {
	enter("GET /api/v1/strays", (*visit).listStrays)
	enter("DELETE /api/v1/brokers/{broker}/strays", (*visit).removeStray, "path")
}

type strayView struct {
	Broker    int32  `json:"broker"`
	Path      string `json:"path"`
	Damaged   bool   `json:"damaged"`
	SizeBytes int64  `json:"sizeBytes"`
}

// listStrays needs what DescribeLogDirs does, which also names every log on a disk.
func (v *visit) listStrays() (any, error) {
	if err := v.needCluster(kmsg.ACLOperationDescribe); err != nil {
		return nil, err
	}
	survey := v.node.Observer.Survey(v)
	answer := struct {
		Strays []strayView `json:"strays"`
		// Unanswered lists the brokers whose strays are not known.
		Unanswered []int32 `json:"unanswered"`
	}{[]strayView{}, []int32{}}
	for _, stray := range survey.Strays {
		answer.Strays = append(answer.Strays, strayView{stray.Broker, stray.Path, stray.Damaged, stray.SizeBytes})
	}
	slices.SortFunc(answer.Strays, func(a, b strayView) int { return cmp.Or(cmp.Compare(a.Broker, b.Broker), cmp.Compare(a.Path, b.Path)) })
	for _, broker := range v.image.Brokers() {
		if !slices.Contains(survey.StraysOf, broker.ID) {
			answer.Unanswered = append(answer.Unanswered, broker.ID)
		}
	}
	return answer, nil
}

func (v *visit) removeStray() (any, error) {
	if err := v.needCluster(kmsg.ACLOperationAlter); err != nil {
		return nil, err
	}
	id, err := strconv.ParseInt(v.request.PathValue("broker"), 10, 32)
	if err != nil || v.image.Broker(int32(id)) == nil {
		return nil, errorf(http.StatusNotFound, "there is no broker %.300q", v.request.PathValue("broker"))
	}
	path := v.request.URL.Query().Get("path")
	if path == "" {
		return nil, errorf(http.StatusBadRequest, "name the stray with ?path=, as /api/v1/strays lists it")
	}
	switch found, err := v.node.Observer.RemoveStray(v, int32(id), path); {
	case err != nil:
		return nil, errorf(http.StatusServiceUnavailable, "%v", err)
	case !found:
		return nil, errorf(http.StatusNotFound, "broker %d has no stray at %.300q", id, path)
	}
	v.node.Events.Record(events.Event{Kind: events.StrayRemoved, Resource: events.Node("broker", int32(id)), Actor: events.ActorOf(v), Details: events.Details{"path": path}})
	return struct{}{}, nil
}
