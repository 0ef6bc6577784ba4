package peer

import (
	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"
)

type registry struct{ unversioned }

func (registry) Key() int16 { return RegistryKey }

// RegistryRequest carries a question from one broker's schema registry to another's. Package registry knows what is in it.
type RegistryRequest struct {
	registry
	Question []byte
}

// AppendTo implements kmsg.Request.
func (r *RegistryRequest) AppendTo(dst []byte) []byte { return kbin.AppendBytes(dst, r.Question) }

// ReadFrom implements kmsg.Request.
func (r *RegistryRequest) ReadFrom(src []byte) error {
	reader := kbin.Reader{Src: src}
	r.Question = reader.Bytes()
	return reader.Complete()
}

// ResponseKind implements kmsg.Request.
func (*RegistryRequest) ResponseKind() kmsg.Response { return new(RegistryResponse) }

// RegistryResponse carries the answer, and any record batches that go with it.
type RegistryResponse struct {
	registry
	ErrorCode       int16
	Answer, Batches []byte
}

// AppendTo implements kmsg.Response.
func (r *RegistryResponse) AppendTo(dst []byte) []byte {
	return kbin.AppendBytes(kbin.AppendBytes(kbin.AppendInt16(dst, r.ErrorCode), r.Answer), r.Batches)
}

// ReadFrom implements kmsg.Response.
func (r *RegistryResponse) ReadFrom(src []byte) error {
	reader := kbin.Reader{Src: src}
	r.ErrorCode, r.Answer, r.Batches = reader.Int16(), reader.Bytes(), reader.Bytes()
	return reader.Complete()
}

// RequestKind implements kmsg.Response.
func (*RegistryResponse) RequestKind() kmsg.Request { return new(RegistryRequest) }
