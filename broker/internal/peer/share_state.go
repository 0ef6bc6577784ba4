package peer

import (
	"fmt"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/coordinator/sharestate"
	"github.com/klamm/klamm/protocol"
)

// MaxShareCommands bounds the commands of one [ShareStateRequest], so that it
// fits in a frame even with the longest group id.
const MaxShareCommands = 200

type shareState struct{ unversioned }

func (shareState) Key() int16 { return ShareStateKey }

// ShareStateRequest carries commands to the coordinator of their share-partitions.
type ShareStateRequest struct {
	shareState
	Commands []sharestate.Command
}

// AppendTo implements kmsg.Request.
func (r *ShareStateRequest) AppendTo(dst []byte) []byte {
	dst = kbin.AppendArrayLen(dst, len(r.Commands))
	for _, c := range r.Commands {
		dst = kbin.AppendCompactString(kbin.AppendInt8(dst, int8(c.Operation)), c.Group)
		dst = appendProgress(kbin.AppendInt32(kbin.AppendUuid(dst, c.TopicID), c.Partition), c.Progress)
	}
	return dst
}

// ReadFrom implements kmsg.Request.
func (r *ShareStateRequest) ReadFrom(src []byte) error {
	reader := &kbin.Reader{Src: src}
	count := reader.ArrayLen()
	if count > MaxShareCommands {
		return fmt.Errorf("it has %d commands, where at most %d are allowed", count, MaxShareCommands)
	}
	for ; count > 0 && reader.Ok(); count-- {
		r.Commands = append(r.Commands, sharestate.Command{
			Operation: sharestate.Operation(reader.Int8()),
			Key:       sharestate.Key{Group: reader.CompactString(), TopicID: reader.Uuid(), Partition: reader.Int32()},
			Progress:  readProgress(reader),
		})
	}
	return reader.Complete()
}

// ResponseKind implements kmsg.Request.
func (*ShareStateRequest) ResponseKind() kmsg.Response { return new(ShareStateResponse) }

// ShareStateResponse carries a result for each command.
type ShareStateResponse struct {
	shareState
	Results []sharestate.Result
}

// AppendTo implements kmsg.Response.
func (r *ShareStateResponse) AppendTo(dst []byte) []byte {
	dst = kbin.AppendArrayLen(dst, len(r.Results))
	for _, result := range r.Results {
		if dst = kbin.AppendInt16(dst, protocol.ErrorCode(result.Err)); result.Err != nil {
			dst = kbin.AppendCompactString(dst, *protocol.ErrorMessage(result.Err))
		} else {
			dst = appendProgress(dst, result.Progress)
		}
	}
	return dst
}

// ReadFrom implements kmsg.Response.
func (r *ShareStateResponse) ReadFrom(src []byte) error {
	reader := &kbin.Reader{Src: src}
	for count := reader.ArrayLen(); count > 0 && reader.Ok(); count-- {
		var result sharestate.Result
		if code := reader.Int16(); code != 0 {
			result.Err = protocol.Errorf(kerr.TypedErrorForCode(code), "%s", reader.CompactString())
		} else {
			result.Progress = readProgress(reader)
		}
		r.Results = append(r.Results, result)
	}
	return reader.Complete()
}

// RequestKind implements kmsg.Response.
func (*ShareStateResponse) RequestKind() kmsg.Request { return new(ShareStateRequest) }

func appendProgress(dst []byte, p sharestate.Progress) []byte {
	dst = kbin.AppendInt32(kbin.AppendInt32(dst, p.StateEpoch), p.LeaderEpoch)
	dst = kbin.AppendInt32(kbin.AppendInt64(dst, p.StartOffset), p.DeliveryCompleteCount)
	dst = kbin.AppendArrayLen(dst, len(p.Batches))
	for _, b := range p.Batches {
		dst = kbin.AppendInt64(kbin.AppendInt64(dst, b.FirstOffset), b.LastOffset)
		dst = kbin.AppendInt16(kbin.AppendInt8(dst, b.DeliveryState), b.DeliveryCount)
	}
	return dst
}

func readProgress(r *kbin.Reader) sharestate.Progress {
	p := sharestate.Progress{StateEpoch: r.Int32(), LeaderEpoch: r.Int32(), StartOffset: r.Int64(), DeliveryCompleteCount: r.Int32()}
	for count := r.ArrayLen(); count > 0 && r.Ok(); count-- {
		p.Batches = append(p.Batches, sharestate.Batch{FirstOffset: r.Int64(), LastOffset: r.Int64(), DeliveryState: r.Int8(), DeliveryCount: r.Int16()})
	}
	return p
}
