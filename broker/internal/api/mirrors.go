package api

import (
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/mirror"
	"github.com/klamm/klamm/broker/internal/peer"
	"github.com/klamm/klamm/internal/mirroradmin"
	"github.com/klamm/klamm/protocol"
)

// maxMirrorRequestBytes is room for a client's certificates and many patterns.
const maxMirrorRequestBytes = 1 << 20

// Mirrors serves klamm mirror. MirrorState tells another broker how far this one has
// copied, and commits the offsets that a mirror has found for this broker's groups.
func init() {
	enter(row{
		key: peer.MirrorsKey, maxVersion: 0, maxBytes: maxMirrorRequestBytes, fromClients: true,
		private: &private{"Mirrors", func() kmsg.Request { return new(mirroradmin.Request) }},
		access:  perResource,
		serve:   with((*call).mirrors, refuseMirrors),
	})
	enter(row{
		key: peer.MirrorStateKey, maxVersion: 0,
		private: &private{"MirrorState", func() kmsg.Request { return new(peer.MirrorStateRequest) }},
		access:  onCluster(kmsg.ACLOperationClusterAction),
		serve:   with((*call).mirrorState, refuseMirrorState),
	})
}

func (c *call) mirrors(request *mirroradmin.Request) kmsg.Response {
	response, err := c.manageMirrors(request)
	if err != nil {
		c.refused(err)
		return refuseMirrors(request, err)
	}
	return &response
}

func (c *call) manageMirrors(request *mirroradmin.Request) (response mirroradmin.Response, err error) {
	needed := kmsg.ACLOperationAlter
	if request.Action == mirroradmin.Describe {
		needed = kmsg.ACLOperationDescribe
	}
	if !c.mayCluster(needed) {
		return response, protocol.Errorf(kerr.ClusterAuthorizationFailed, "%s may not %s on the cluster", c.Conn.Session.Principal, needed)
	}
	visible := mirror.Visible(func(kind kmsg.ACLResourceType, name string) bool { return c.has(kmsg.ACLOperationDescribe, kind, name) })
	switch request.Action {
	case mirroradmin.Describe:
		response.Mirrors, err = c.Mirrors.Status(c, request.Name, visible)
	case mirroradmin.Create:
		response.Mirrors, err = c.Mirrors.Create(c, request, visible)
	case mirroradmin.Update:
		err = c.Mirrors.Update(c, request)
	case mirroradmin.Promote, mirroradmin.Delete:
		response.Promotion, err = c.Mirrors.Promote(c, request)
	default:
		err = protocol.Errorf(kerr.InvalidRequest, "this broker cannot %.40q a mirror", request.Action)
	}
	return response, err
}

func refuseMirrors(_ *mirroradmin.Request, err error) kmsg.Response {
	return &mirroradmin.Response{ErrorCode: protocol.ErrorCode(err), ErrorMessage: *protocol.ErrorMessage(err)}
}

func (c *call) mirrorState(request *peer.MirrorStateRequest) kmsg.Response {
	answer, err := c.Mirrors.Answer(c, request.Question)
	if err != nil {
		return refuseMirrorState(request, err)
	}
	return &peer.MirrorStateResponse{ObserveResponse: peer.ObserveResponse{Answer: answer}}
}

func refuseMirrorState(_ *peer.MirrorStateRequest, err error) kmsg.Response {
	return &peer.MirrorStateResponse{ObserveResponse: peer.ObserveResponse{ErrorCode: protocol.ErrorCode(err)}}
}
