package api

import (
	"github.com/klamm/klamm/broker/internal/auth"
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
	c.Mute(delay)
	return int32(delay.Milliseconds())
}
