package peer

import (
	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/protocol"
)

type leaderships struct{ unversioned }

func (leaderships) Key() int16 { return LeadershipsKey }

// LeadershipsRequest asks a broker whether it has newer metadata than the
// sender, and if so, what the sender leads there.
type LeadershipsRequest struct {
	leaderships
	BrokerID int32
	// Index is that of the metadata that the sender has acted on.
	Index uint64
}

// AppendTo implements kmsg.Request.
func (r *LeadershipsRequest) AppendTo(dst []byte) []byte {
	return kbin.AppendInt64(kbin.AppendInt32(dst, r.BrokerID), int64(r.Index))
}

// ReadFrom implements kmsg.Request.
func (r *LeadershipsRequest) ReadFrom(src []byte) error {
	reader := kbin.Reader{Src: src}
	r.BrokerID, r.Index = reader.Int32(), uint64(reader.Int64())
	return reader.Complete()
}

// ResponseKind implements kmsg.Request.
func (*LeadershipsRequest) ResponseKind() kmsg.Response { return new(LeadershipsResponse) }

// Leadership is one leader epoch of a partition.
type Leadership struct {
	TopicID                protocol.UUID
	Partition, LeaderEpoch int32
}

// LeadershipsResponse carries the answer.
type LeadershipsResponse struct {
	leaderships
	ErrorCode int16
	// Ahead says that the broker has newer metadata. Only then is Led filled in.
	Ahead bool
	Led   map[Leadership]bool
}

// AppendTo implements kmsg.Response.
func (r *LeadershipsResponse) AppendTo(dst []byte) []byte {
	dst = kbin.AppendBool(kbin.AppendInt16(dst, r.ErrorCode), r.Ahead)
	for led := range r.Led {
		dst = kbin.AppendInt32(kbin.AppendInt32(kbin.AppendUuid(dst, led.TopicID), led.Partition), led.LeaderEpoch)
	}
	return dst
}

// ReadFrom implements kmsg.Response.
func (r *LeadershipsResponse) ReadFrom(src []byte) error {
	reader := kbin.Reader{Src: src}
	r.ErrorCode, r.Ahead, r.Led = reader.Int16(), reader.Bool(), map[Leadership]bool{}
	for len(reader.Src) > 0 && reader.Ok() {
		r.Led[Leadership{TopicID: reader.Uuid(), Partition: reader.Int32(), LeaderEpoch: reader.Int32()}] = true
	}
	return reader.Complete()
}

// RequestKind implements kmsg.Response.
func (*LeadershipsResponse) RequestKind() kmsg.Request { return new(LeadershipsRequest) }
