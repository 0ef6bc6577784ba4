package server

import (
	"fmt"
	"sync"
	"time"
)

// connectionCounts holds the open connections against their limits.
type connectionCounts struct {
	mutex      sync.Mutex
	all        tally
	byListener map[*listener]*tally
	byHost     map[string]int
}

type tally struct {
	open int
	// paidUntil is when the connections accepted so far are within the rate.
	paidUntil time.Time
}

// enter admits a connection, and says how long to wait before accepting another.
func (c *connectionCounts) enter(l *listener, host string, rules *rules) (time.Duration, error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.byHost == nil {
		c.byHost, c.byListener = make(map[string]int), make(map[*listener]*tally)
	}
	own := c.byListener[l]
	if own == nil {
		own = new(tally)
		c.byListener[l] = own
	}
	maxPerHost, ok := rules.maxPerHostByName[host]
	if !ok {
		maxPerHost = rules.maxPerHost
	}
	switch {
	case !rules.protected && c.all.open >= rules.broker.open:
		return 0, fmt.Errorf("the broker is at its max.connections of %d", rules.broker.open)
	case own.open >= rules.listener.open:
		return 0, fmt.Errorf("the listener is at its max.connections of %d", rules.listener.open)
	case !l.Controller && c.byHost[host] >= maxPerHost:
		return 0, fmt.Errorf("the client's address is at its max.connections.per.ip of %d", maxPerHost)
	}

	c.all.open++
	own.open++
	if !l.Controller {
		c.byHost[host]++
	}
	delay := own.charge(rules.listener.perSecond)
	if !rules.protected {
		delay = max(delay, c.all.charge(rules.broker.perSecond))
	}
	return delay, nil
}

// charge lets a second's worth of connections through at once.
func (t *tally) charge(perSecond int) (delay time.Duration) {
	now := time.Now()
	if t.paidUntil.Before(now) {
		t.paidUntil = now
	}
	t.paidUntil = t.paidUntil.Add(time.Second / time.Duration(max(perSecond, 1)))
	return t.paidUntil.Sub(now) - time.Second
}

func (c *connectionCounts) leave(l *listener, host string) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.all.open--
	c.byListener[l].open--
	if l.Controller {
		return
	}
	if c.byHost[host]--; c.byHost[host] == 0 {
		delete(c.byHost, host)
	}
}

func (c *connectionCounts) count() int {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return c.all.open
}
