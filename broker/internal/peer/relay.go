package peer

import (
	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"
)

type relay struct{ unversioned }

func (relay) Key() int16 { return RelayKey }

// RelayRequest has a broker serve a request as if someone else had sent it.
type RelayRequest struct {
	relay
	// Principal and Host are whom the sender has authenticated.
	Principal, Host string
	// Frame is the request with its header, and without its size.
	Frame []byte
}

// AppendTo implements kmsg.Request.
func (r *RelayRequest) AppendTo(dst []byte) []byte {
	return append(kbin.AppendCompactString(kbin.AppendCompactString(dst, r.Principal), r.Host), r.Frame...)
}

// ReadFrom implements kmsg.Request.
func (r *RelayRequest) ReadFrom(src []byte) error {
	reader := kbin.Reader{Src: src}
	r.Principal, r.Host = reader.CompactString(), reader.CompactString()
	r.Frame = reader.Src
	return reader.Complete()
}

// ResponseKind implements kmsg.Request.
func (*RelayRequest) ResponseKind() kmsg.Response { return new(RelayResponse) }

// RelayResponse carries the body of the reply.
type RelayResponse struct {
	relay
	ErrorCode int16
	Body      []byte
}

// AppendTo implements kmsg.Response.
func (r *RelayResponse) AppendTo(dst []byte) []byte {
	return append(kbin.AppendInt16(dst, r.ErrorCode), r.Body...)
}

// ReadFrom implements kmsg.Response.
func (r *RelayResponse) ReadFrom(src []byte) error {
	reader := kbin.Reader{Src: src}
	r.ErrorCode = reader.Int16()
	r.Body = reader.Src
	return reader.Complete()
}

// RequestKind implements kmsg.Response.
func (*RelayResponse) RequestKind() kmsg.Request { return new(RelayRequest) }
