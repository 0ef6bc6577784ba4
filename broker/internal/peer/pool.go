package peer

import (
	"context"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/internal/setting"
)

// maxIdlePerBroker bounds the connections that are kept after a burst.
const maxIdlePerBroker = 16

// Request sends one request to a broker over a pooled connection. The response
// is the caller's to keep. After an error the broker may or may not have acted.
func (d *Dialer) Request(ctx context.Context, brokerID int32, request kmsg.Request) (kmsg.Response, error) {
	conn := d.takeIdle(brokerID)
	if conn == nil {
		var err error
		if conn, err = d.Broker(ctx, brokerID); err != nil {
			return nil, err
		}
	}
	response, err := conn.Request(ctx, request)
	if err != nil {
		_ = conn.Close()
		if ctx.Err() == nil {
			d.dropIdle(brokerID) // what closed one connection has most likely closed them all
		}
		return nil, err
	}
	conn.in = nil // the response aliases it
	d.keepIdle(brokerID, conn)
	return response, nil
}

// takeIdle passes over connections that the other end has probably closed: by
// restarting, or because they were idle for too long.
func (d *Dialer) takeIdle(brokerID int32) *Conn {
	broker := d.options.Image().Broker(brokerID)
	maxIdle := setting.ConnectionsMaxIdleMs.Get(d.options.Settings) / 2
	d.mutex.Lock()
	defer d.mutex.Unlock()
	for idle := d.idle[brokerID]; len(idle) > 0; idle = d.idle[brokerID] {
		conn := idle[len(idle)-1]
		d.idle[brokerID] = idle[:len(idle)-1]
		if broker != nil && broker.Epoch == conn.brokerEpoch && (maxIdle <= 0 || time.Since(conn.idleSince) < maxIdle) {
			return conn
		}
		_ = conn.Close()
	}
	return nil
}

func (d *Dialer) keepIdle(brokerID int32, conn *Conn) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if d.closed || len(d.idle[brokerID]) == maxIdlePerBroker {
		_ = conn.Close()
		return
	}
	conn.idleSince = time.Now()
	d.idle[brokerID] = append(d.idle[brokerID], conn)
}

// Close closes the pooled connections.
func (d *Dialer) Close() {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	d.closed = true
	for _, idle := range d.idle {
		for _, conn := range idle {
			_ = conn.Close()
		}
	}
	clear(d.idle)
	for _, p := range d.pings {
		p.cancel()
	}
}

func (d *Dialer) dropIdle(brokerID int32) {
	for conn := d.takeIdle(brokerID); conn != nil; conn = d.takeIdle(brokerID) {
		_ = conn.Close()
	}
}
