package peer

import (
	"context"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	// A request that takes pingInterval has its broker pinged, and one that
	// leaves a ping unanswered for silentIntervals of them is silent.
	pingInterval, silentIntervals = 250 * time.Millisecond, 8
	pingTimeout                   = 30 * time.Second
)

// ErrSilent is the error for a broker that has stopped answering, as a frozen process or a cut link has.
var ErrSilent = errors.New("it does not answer")

// ping is an ApiVersions request under way, which all who wait for one broker share.
type ping struct {
	cancel context.CancelFunc
	// silent is closed once the answer is overdue, and ended once the ping is over.
	silent, ended chan struct{}
}

// RequestUnlessSilent is [Dialer.Request] under [Dialer.UnlessSilent].
func (d *Dialer) RequestUnlessSilent(ctx context.Context, brokerID int32, request kmsg.Request) (kmsg.Response, error) {
	return d.UnlessSilent(ctx, brokerID, func(ctx context.Context) (kmsg.Response, error) { return d.Request(ctx, brokerID, request) })
}

// UnlessSilent sends a request that a person waits for. A broker that is busy has all the time
// that ctx gives. One that is silent has about two seconds, and after that a quarter of one
// for each request, until it answers again.
func (d *Dialer) UnlessSilent(ctx context.Context, brokerID int32, send func(context.Context) (kmsg.Response, error)) (kmsg.Response, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer time.AfterFunc(pingInterval, func() {
		if d.fallsSilent(ctx, brokerID) {
			cancel(ErrSilent)
		}
	}).Stop()
	response, err := send(ctx)
	if err != nil && errors.Is(context.Cause(ctx), ErrSilent) {
		return nil, ErrSilent
	}
	return response, err
}

// fallsSilent pings a broker until it is silent, or ctx ends.
func (d *Dialer) fallsSilent(ctx context.Context, brokerID int32) bool {
	for {
		p := d.pingOf(brokerID)
		select {
		case <-p.silent:
			return true
		case <-p.ended:
		case <-ctx.Done():
			return false
		}
		select {
		case <-time.After(pingInterval):
		case <-ctx.Done():
			return false
		}
	}
}

// pingOf returns the ping that is under way, or sends one. It outlasts the request
// that it was sent for, so that the next need not wait to learn the same.
func (d *Dialer) pingOf(brokerID int32) *ping {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if p := d.pings[brokerID]; p != nil {
		return p
	}
	ctx, cancel := context.WithTimeout(context.Background(), pingTimeout)
	p := &ping{cancel, make(chan struct{}), make(chan struct{})}
	if d.pings[brokerID] = p; d.closed {
		cancel()
	}
	go func() {
		defer cancel()
		_, _ = d.Request(ctx, brokerID, kmsg.NewPtrApiVersionsRequest()) // a refusal is no silence, and the request will meet it too
		d.mutex.Lock()
		defer d.mutex.Unlock()
		delete(d.pings, brokerID)
		close(p.ended)
	}()
	go func() {
		// In steps, so that a pause of this process counts as one of them at most.
		for range silentIntervals {
			select {
			case <-time.After(pingInterval):
			case <-p.ended:
				return
			}
		}
		close(p.silent)
	}()
	return p
}
