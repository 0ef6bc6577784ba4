package web

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/klamm/klamm/broker/internal/api"
	"github.com/klamm/klamm/broker/internal/wait"
	"github.com/klamm/klamm/internal/groupwait"
)

func init() { enter("POST /api/v1/wait", (*visit).waitForGroup) }

const defaultWaitMs, maxWaitMs = 30_000, 24 * 3600_000

type waitRequest struct {
	Group     string `json:"group"`
	Stable    bool   `json:"stable"`
	TimeoutMs *int64 `json:"timeoutMs"`
}

type waitView struct {
	Group    string `json:"group"`
	WaitedMs int64  `json:"waitedMs"`
}

func (v *visit) waitForGroup() (any, error) {
	var asked waitRequest
	if err := v.decode(&asked); err != nil {
		return nil, err
	}
	timeoutMs := int64(defaultWaitMs)
	if asked.TimeoutMs != nil {
		timeoutMs = *asked.TimeoutMs
	}
	if timeoutMs < 1 || timeoutMs > maxWaitMs {
		return nil, errorf(http.StatusBadRequest, "timeoutMs must be from 1 to %d, not %d", maxWaitMs, timeoutMs)
	}
	// The visit's own context ends with its node, which a test may well stop during a wait.
	ctx, cancel := context.WithTimeout(v.request.Context(), time.Duration(timeoutMs)*time.Millisecond)
	defer cancel()
	if !v.expires.IsZero() {
		var cancelAtExpiry context.CancelFunc
		ctx, cancelAtExpiry = context.WithDeadlineCause(ctx, v.expires, errLoginExpired)
		defer cancelAtExpiry()
	}
	began := time.Now()
	node := func() *api.Handler { return AnyBroker(v.server.options.Nodes()) }
	err := wait.For(ctx, node, v.session, groupwait.Goal{Group: asked.Group, Stable: asked.Stable})
	if errors.Is(err, context.DeadlineExceeded) {
		return nil, errorf(http.StatusGatewayTimeout, "%v", err)
	}
	return waitView{asked.Group, time.Since(began).Milliseconds()}, err
}

// AnyBroker returns the handler of a node that is a broker, a ready one if there is any, or else nil.
func AnyBroker(nodes []Node) (handler *api.Handler) {
	for _, node := range nodes {
		if node.Replicas != nil && node.Running.Err() == nil {
			if handler = node.Handler; node.ready() {
				break
			}
		}
	}
	return handler
}
