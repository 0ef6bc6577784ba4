package peer

import (
	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// UpgradeKey is the one API key that is Klamm's own, far above any of Kafka's.
const UpgradeKey = 32000

// upgrade has what the request and its response share: one plain version.
type upgrade struct{}

func (upgrade) Key() int16        { return UpgradeKey }
func (upgrade) MaxVersion() int16 { return 0 }
func (upgrade) SetVersion(int16)  {}
func (upgrade) GetVersion() int16 { return 0 }
func (upgrade) IsFlexible() bool  { return false }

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
