package peer

import (
	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"
)

type observe struct{ unversioned }

func (observe) Key() int16 { return ObserveKey }

// ObserveRequest carries one broker's question to another. Package observe knows what is in it.
type ObserveRequest struct {
	observe
	Question []byte
}

// AppendTo implements kmsg.Request.
func (r *ObserveRequest) AppendTo(dst []byte) []byte { return append(dst, r.Question...) }

// ReadFrom implements kmsg.Request.
func (r *ObserveRequest) ReadFrom(src []byte) error {
	r.Question = nil
	if len(src) > 0 { // an empty question has one form, as it has on the wire
		r.Question = src
	}
	return nil
}

// ResponseKind implements kmsg.Request.
func (*ObserveRequest) ResponseKind() kmsg.Response { return new(ObserveResponse) }

// ObserveResponse carries the answer.
type ObserveResponse struct {
	observe
	ErrorCode int16
	Answer    []byte
}

// AppendTo implements kmsg.Response.
func (r *ObserveResponse) AppendTo(dst []byte) []byte {
	return append(kbin.AppendInt16(dst, r.ErrorCode), r.Answer...)
}

// ReadFrom implements kmsg.Response.
func (r *ObserveResponse) ReadFrom(src []byte) error {
	reader := kbin.Reader{Src: src}
	r.ErrorCode = reader.Int16()
	r.Answer = reader.Src
	return reader.Complete()
}

// RequestKind implements kmsg.Response.
func (*ObserveResponse) RequestKind() kmsg.Request { return new(ObserveRequest) }
