package api

import (
	"cmp"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/config"
	"github.com/klamm/klamm/broker/internal/peer"
	"github.com/klamm/klamm/broker/internal/server"
)

// row is all that the broker knows of one API. Dispatch, ApiVersions, frame
// limits and the support page are derived from the rows and from nothing else.
type row struct {
	key kmsg.Key
	// private is set for an API between Klamm's own nodes, which is never advertised.
	private *private
	// fromClients says that a private API is sent by Klamm's command line, whose connection is no node's.
	fromClients bool
	// minVersion to maxVersion are served in full.
	minVersion, maxVersion int16
	// advertisedFromZero advertises versions below minVersion too, for an API
	// whose range old clients read as a sign of other features.
	advertisedFromZero bool
	// maxBytes limits the frame, in place of maxPlainRequestBytes. Every frame is
	// also held to socket.request.max.bytes.
	maxBytes int
	// replyBytes is reserved for the reply, however small the request is.
	replyBytes int
	// overlaps lets the request start while earlier replies are still deferred or
	// unsent. Its handler must call Flush before it blocks.
	overlaps bool
	// onControllers serves the API on the controller listener too, where a
	// handler has no Replicas and no Coordinator.
	onControllers bool
	// controllersOnly serves it there and nowhere else.
	controllersOnly bool
	access          access
	serve           handlers
}

// private is what kmsg would know of an API if it were Kafka's.
type private struct {
	name string
	// request returns an empty request, whose ReadFrom bounds what it allocates.
	request func() kmsg.Request
}

const (
	// maxPlainRequestBytes bounds a request that carries no records.
	maxPlainRequestBytes = 8 << 20
	// maxFixedRequestBytes is room for a few fields and the longest client id.
	maxFixedRequestBytes = 64 << 10
)

// access is a row's authorization rule.
type access struct {
	// beforeLogin admits a client that has not authenticated.
	beforeLogin bool
	// cluster lists what is needed on the cluster resource, or the whole request
	// is refused with CLUSTER_AUTHORIZATION_FAILED.
	cluster []kmsg.ACLOperation
}

var (
	// anyone may call the API, even before logging in.
	anyone = access{beforeLogin: true}
	// perResource leaves it to the handler to check each topic, group or
	// transactional id that the request names.
	perResource = access{}
)

func onCluster(operations ...kmsg.ACLOperation) access { return access{cluster: operations} }

// handlers are a row's two ways to answer, with the request's type erased.
type handlers struct {
	handle func(*call, kmsg.Request) kmsg.Response
	refuse func(kmsg.Request, error) kmsg.Response
}

// with pairs a handler and the function that builds the reply for a request
// that fails as a whole. Dispatch sets the version of what either returns.
func with[Request kmsg.Request](handle func(*call, Request) kmsg.Response, refuse func(Request, error) kmsg.Response) handlers {
	return handlers{
		handle: func(c *call, request kmsg.Request) kmsg.Response { return handle(c, request.(Request)) },
		refuse: func(request kmsg.Request, err error) kmsg.Response { return refuse(request.(Request), err) },
	}
}

// table holds the rows in the order of their keys, with gaps. It is complete once
// the package is initialized.
var table [tableSize]*row

const tableSize = kmsg.MaxKey + 1 + peer.KeyCount

// place returns where in the table a key belongs, or -1.
func place(key kmsg.Key) int {
	switch {
	case 0 <= key && key <= kmsg.MaxKey:
		return int(key)
	case peer.FirstKey <= key && key < peer.FirstKey+peer.KeyCount:
		return kmsg.MaxKey + 1 + int(key-peer.FirstKey)
	}
	return -1
}

// enter adds a row to the table. Each API's file calls it from init.
func enter(r row) {
	r.maxBytes = cmp.Or(r.maxBytes, maxPlainRequestBytes)
	if isListing(r.key) {
		r.replyBytes = listingBytes
	}
	table[place(r.key)] = &r
}

// MaxVersion returns the newest version of an API that is served.
func MaxVersion(key kmsg.Key) int16 { return table[place(key)].maxVersion }

// rowFor returns nil unless the connection's listener serves the API.
func rowFor(conn *server.Conn, key int16) *row {
	if at := place(kmsg.Key(key)); at >= 0 && table[at] != nil && table[at].isServedOn(conn.Listener) {
		return table[at]
	}
	return nil
}

// publicRows yields the APIs that clients know of.
func publicRows(yield func(*row) bool) {
	for _, r := range table {
		if r != nil && r.private == nil && !yield(r) {
			return
		}
	}
}

func (r *row) isServedOn(listener *config.Listener) bool {
	if listener.Controller {
		return r.onControllers || r.controllersOnly
	}
	return !r.controllersOnly
}

func (r *row) name() string {
	if r.private != nil {
		return r.private.name
	}
	return r.key.Name()
}

func (r *row) advertised() kmsg.ApiVersionsResponseApiKey {
	versions := kmsg.ApiVersionsResponseApiKey{ApiKey: r.key.Int16(), MinVersion: r.minVersion, MaxVersion: r.maxVersion}
	if r.advertisedFromZero {
		versions.MinVersion = 0
	}
	return versions
}
