// Package link is the protocol that nodes speak to a controller, once the
// controller listener's TLS and SASL are done.
//
// A frame is a 32-bit big-endian length and that many bytes of JSON. A
// connection opens with a [Hello] and its [Welcome]. It then belongs to Raft,
// or carries the calls of a [Client], many at a time.
package link

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
)

const (
	maxGreetingBytes = 64 << 10
	// maxFrameBytes must admit a snapshot of the whole metadata.
	maxFrameBytes = 512 << 20
)

func writeFrame(w io.Writer, message any) error {
	frame := bytes.NewBuffer(make([]byte, 4, 512))
	if err := json.NewEncoder(frame).Encode(message); err != nil {
		return err
	}
	binary.BigEndian.PutUint32(frame.Bytes(), uint32(frame.Len()-4))
	_, err := w.Write(frame.Bytes())
	return err
}

// readFrame reads no further than the frame, so the stream can be handed on.
func readFrame(r io.Reader, maxBytes int64, message any) error {
	var prefix [4]byte
	if _, err := io.ReadFull(r, prefix[:]); err != nil {
		return err
	}
	size := int64(binary.BigEndian.Uint32(prefix[:]))
	if size > maxBytes {
		return fmt.Errorf("a frame of %d bytes is over the limit of %d", size, maxBytes)
	}
	// The buffer grows with what arrives, not with what the prefix promises.
	var frame bytes.Buffer
	if _, err := io.CopyN(&frame, r, size); err != nil {
		return err
	}
	return json.Unmarshal(frame.Bytes(), message)
}
