package api

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/peer"
	"github.com/klamm/klamm/broker/internal/server"
)

// row is all that the broker knows of one API. Dispatch, ApiVersions, frame
// limits and the support page are derived from the rows and from nothing else.
type row struct {
	key kmsg.Key
	// minVersion to maxVersion are served in full.
	minVersion, maxVersion int16
	// advertisedFromZero advertises versions below minVersion too, for an API
	// whose range old clients read as a sign of other features.
	advertisedFromZero bool
	// large lets the frame reach socket.request.max.bytes, for an API that
	// carries records. Other frames have a tighter limit.
	large bool
	// overlaps lets the request start while earlier replies are still deferred or
	// unsent. Its handler must call Flush before it blocks.
	overlaps bool
	// onControllers serves the API on the controller listener too, where a
	// handler has no Replicas and no Coordinator.
	onControllers bool
	access        access
	serve         handlers
}

// access is a row's authorization rule.
type access struct {
	// beforeLogin admits a client that has not authenticated.
	beforeLogin bool
	// cluster, if set, is needed on the cluster resource, or the whole request
	// is refused with CLUSTER_AUTHORIZATION_FAILED.
	cluster kmsg.ACLOperation
}

var (
	// anyone may call the API, even before logging in.
	anyone = access{beforeLogin: true}
	// perResource leaves it to the handler to check each topic, group or
	// transactional id that the request names.
	perResource = access{}
)

func onCluster(operation kmsg.ACLOperation) access { return access{cluster: operation} }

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

// table holds the rows by key. It is complete once the package is initialized.
var table [kmsg.MaxKey + 1]*row

// enter adds a row to the table. Each API's file calls it from init.
func enter(r row) { table[r.key] = &r }

// rowFor returns nil unless the connection's listener serves the API.
func rowFor(conn *server.Conn, key int16) *row {
	controller := conn.Listener.Controller
	if key == peer.UpgradeKey && controller {
		return &upgradeRow
	}
	if key == peer.ObserveKey && !controller {
		return &observeRow
	}
	if key == peer.ShareStateKey && !controller {
		return &shareStateRow
	}
	if key == peer.LeadershipsKey && !controller {
		return &leadershipsRow
	}
	if key == peer.RelayKey && !controller {
		return &relayRow
	}
	if key < 0 || int(key) >= len(table) || table[key] == nil || controller && !table[key].onControllers {
		return nil
	}
	return table[key]
}

func (r *row) name() string {
	switch r.key {
	case peer.UpgradeKey:
		return "Upgrade"
	case peer.ObserveKey:
		return "Observe"
	case peer.RelayKey:
		return "Relay"
	case peer.ShareStateKey:
		return "ShareState"
	case peer.LeadershipsKey:
		return "Leaderships"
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
