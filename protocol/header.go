package protocol

import (
	"errors"

	"github.com/twmb/franz-go/pkg/kbin"
)

// RequestHeader precedes the body of every request.
type RequestHeader struct {
	Key           int16
	Version       int16
	CorrelationID int32
	ClientID      string
}

var errCutHeader = errors.New("the request ends inside its header")

// Decode reads the header from a frame that has lost its size prefix. What it
// returns starts with the header's tagged fields if the version is flexible,
// and otherwise with the body. Reading the same client id again allocates nothing.
func (h *RequestHeader) Decode(frame []byte) (rest []byte, err error) {
	reader := kbin.Reader{Src: frame}
	h.Key, h.Version, h.CorrelationID = reader.Int16(), reader.Int16(), reader.Int32()
	clientID := reader.Span(max(int(reader.Int16()), 0))
	if !reader.Ok() {
		return nil, errCutHeader
	}
	if h.ClientID != string(clientID) {
		h.ClientID = string(clientID)
	}
	return reader.Src, nil
}
