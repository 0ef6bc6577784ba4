package peer

import (
	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"
)

type upgrade struct{ unversioned }

func (upgrade) Key() int16 { return UpgradeKey }

// UpgradeRequest asks a controller listener to stop speaking Kafka's protocol
// and hand the stream to the cluster. It has no fields.
type UpgradeRequest struct{ upgrade }

// AppendTo implements kmsg.Request.
func (*UpgradeRequest) AppendTo(dst []byte) []byte { return dst }

// ReadFrom implements kmsg.Request.
func (*UpgradeRequest) ReadFrom([]byte) error { return nil }

// ResponseKind implements kmsg.Request.
func (*UpgradeRequest) ResponseKind() kmsg.Response { return new(UpgradeResponse) }

// UpgradeResponse is the last frame on the stream, unless it carries an error.
type UpgradeResponse struct {
	upgrade
	ErrorCode int16
}

// AppendTo implements kmsg.Response.
func (r *UpgradeResponse) AppendTo(dst []byte) []byte { return kbin.AppendInt16(dst, r.ErrorCode) }

// ReadFrom implements kmsg.Response.
func (r *UpgradeResponse) ReadFrom(src []byte) error {
	reader := kbin.Reader{Src: src}
	r.ErrorCode = reader.Int16()
	return reader.Complete()
}

// RequestKind implements kmsg.Response.
func (*UpgradeResponse) RequestKind() kmsg.Request { return new(UpgradeRequest) }
