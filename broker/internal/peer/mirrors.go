package peer

import "github.com/twmb/franz-go/pkg/kmsg"

// MirrorStateRequest carries one broker's question about mirrors to another, in the form
// of an [ObserveRequest]. Package mirror knows what is in it. It needs cluster version 2.
type MirrorStateRequest struct{ ObserveRequest }

// Key implements kmsg.Request.
func (*MirrorStateRequest) Key() int16 { return MirrorStateKey }

// ResponseKind implements kmsg.Request.
func (*MirrorStateRequest) ResponseKind() kmsg.Response { return new(MirrorStateResponse) }

// MirrorStateResponse carries the answer.
type MirrorStateResponse struct{ ObserveResponse }

// Key implements kmsg.Response.
func (*MirrorStateResponse) Key() int16 { return MirrorStateKey }

// RequestKind implements kmsg.Response.
func (*MirrorStateResponse) RequestKind() kmsg.Request { return new(MirrorStateRequest) }
