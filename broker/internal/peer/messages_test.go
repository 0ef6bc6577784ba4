package peer_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/peer"
	"github.com/klamm/klamm/coordinator/sharestate"
	"github.com/klamm/klamm/protocol"
)

type message interface {
	AppendTo([]byte) []byte
	ReadFrom([]byte) error
}

func everyMessage() (messages []message) {
	for _, request := range []kmsg.Request{new(peer.UpgradeRequest), new(peer.ObserveRequest), new(peer.RelayRequest), new(peer.ShareStateRequest), new(peer.LeadershipsRequest), new(peer.RegistryRequest), new(peer.EventsRequest)} {
		messages = append(messages, request, request.ResponseKind())
	}
	return messages
}

// withoutErrorTexts leaves only the codes, since a long text is cut short each time it is sent.
func withoutErrorTexts(m message) message {
	if response, ok := m.(*peer.ShareStateResponse); ok {
		for i, result := range response.Results {
			response.Results[i].Err = kerr.ErrorForCode(protocol.ErrorCode(result.Err))
		}
	}
	return m
}

func FuzzMessages(f *testing.F) {
	progress := sharestate.Progress{StartOffset: 3, Batches: []sharestate.Batch{{FirstOffset: 4, LastOffset: 5, DeliveryState: 2}}}
	f.Add((&peer.ShareStateRequest{Commands: []sharestate.Command{{
		Operation: sharestate.Write, Key: sharestate.Key{Group: "g\xff", Partition: 1}, Progress: progress,
	}}}).AppendTo(nil))
	f.Add((&peer.ShareStateResponse{Results: []sharestate.Result{{Progress: progress}, {Err: kerr.NotCoordinator}}}).AppendTo(nil))
	f.Add((&peer.RelayRequest{Principal: "User:a", Host: "::1", Frame: []byte("frame")}).AppendTo(nil))
	f.Add((&peer.LeadershipsResponse{Ahead: true, Led: map[peer.Leadership]bool{{Partition: 1, LeaderEpoch: 2}: true}}).AppendTo(nil))
	f.Add([]byte{})
	f.Add([]byte{0, 0})
	f.Add([]byte{1, 1})
	f.Add([]byte{0x7f, 0xff, 0xff, 0xff})
	f.Fuzz(func(t *testing.T, body []byte) {
		again := everyMessage()
		for i, m := range everyMessage() {
			if m.ReadFrom(body) == nil {
				require.NoError(t, again[i].ReadFrom(m.AppendTo(nil)))
				require.Equal(t, withoutErrorTexts(m), withoutErrorTexts(again[i]))
			}
		}
	})
}
