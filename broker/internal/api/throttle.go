package api

import (
	"strings"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/auth"
	"github.com/klamm/klamm/broker/internal/peer"
)

// allowance returns the client's claim on its quota for one kind of traffic.
func (c *call) allowance(traffic auth.Traffic) auth.Allowance {
	return c.Guard.Quotas.For(traffic, c.Conn.Session, c.Header.ClientID)
}

// throttle counts bytes against an allowance, and returns the reply's throttle
// time. The reply goes out at once, so that the client knows why it waits, and
// the connection is not read for that long in case it does not wait.
func (c *call) throttle(allowance auth.Allowance, bytes int) (throttleMillis int32) {
	delay := allowance.Spend(bytes)
	c.holdBack(delay)
	return int32(delay.Milliseconds())
}

// holdBack has the client pause for the longest delay that any of its quotas asks for.
func (c *call) holdBack(delay time.Duration) {
	if delay > c.pause {
		c.pause = delay
		c.Mute(delay)
	}
}

// requestTimer measures a request against request_percentage: from before it is decoded
// until its handler returns or first waits, as for records, a group or the controller.
type requestTimer struct {
	began time.Time
	// busy is 0 while the timer runs. A handler may wait on several goroutines.
	busy atomic.Int64
}

func (t *requestTimer) stop() time.Duration {
	t.busy.CompareAndSwap(0, int64(max(time.Since(t.began), 1)))
	return time.Duration(t.busy.Load())
}

// startTimer does nothing for a client without that quota, for a login, or for another node.
func (c *call) startTimer() {
	if !c.allowance(auth.RequestTime).Limited() || !c.Conn.Session.LoggedIn() ||
		strings.HasPrefix(c.Header.ClientID, peer.ClientIDPrefix) && c.mayCluster(kmsg.ACLOperationClusterAction) {
		return
	}
	c.timer = &requestTimer{began: time.Now()}
}

// Done implements context.Context. A handler asks for it only when it is about to wait.
func (c *call) Done() <-chan struct{} {
	if c.timer != nil {
		c.timer.stop()
	}
	return c.Call.Done()
}

// applyQuotas counts the request's time, and tells the client how long it must pause.
func (c *call) applyQuotas(response kmsg.Response) {
	if c.timer != nil {
		// Or the appends of a Produce request would not be counted.
		c.ResumeNow()
		c.holdBack(c.allowance(auth.RequestTime).SpendTime(c.timer.stop()))
	}
	if c.pause == 0 {
		return
	}
	if throttled, ok := response.(kmsg.SetThrottleResponse); ok {
		throttled.SetThrottle(int32(c.pause.Milliseconds()))
	}
}
