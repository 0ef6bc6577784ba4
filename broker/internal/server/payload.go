package server

import (
	"bytes"
	"crypto/rand"
	"encoding/binary"
	"os"
	"slices"
)

// Payload is records that go out without passing through kmsg.
type Payload interface {
	Len() int
	// ReadPart fills part with the bytes from an offset on. It fails if they have
	// changed since the payload was made.
	ReadPart(part []byte, offset int) error
	// Resident returns how many of the bytes it holds in memory.
	Resident() int
	// File returns nil if the bytes may not, or may no longer, be sent with sendfile.
	File() (file *os.File, position int64)
	Release()
}

// bytesPayload is a payload that lies in memory.
type bytesPayload []byte

func (p bytesPayload) Len() int              { return len(p) }
func (p bytesPayload) Resident() int         { return len(p) }
func (bytesPayload) File() (*os.File, int64) { return nil, 0 }
func (bytesPayload) Release()                {}

func (p bytesPayload) ReadPart(part []byte, offset int) error {
	copy(part, p[offset:])
	return nil
}

// appendPayload copies all of a payload to the end of dst.
func appendPayload(dst []byte, payload Payload) ([]byte, error) {
	grown := slices.Grow(dst, payload.Len())[:len(dst)+payload.Len()]
	return grown, payload.ReadPart(grown[len(dst):], 0)
}

// A stand-in is a secret followed by the payload's index. kmsg encodes it as it
// would the records, and the writer finds it again in the output. The secret
// never leaves the process, so no name that a client chose can pass for one.
const (
	secretBytes  = 12
	standInBytes = secretBytes + 4
)

var secret = []byte(rand.Text()[:secretBytes])

// attachments are what one reply holds until it has been written or dropped.
type attachments struct {
	payloads []Payload
	standIns []byte
	borrowed interface{ Release() }
}

func (a *attachments) add(payload Payload) []byte {
	start := len(a.standIns)
	a.standIns = binary.BigEndian.AppendUint32(append(a.standIns, secret...), uint32(len(a.payloads)))
	a.payloads = append(a.payloads, payload)
	return a.standIns[start:len(a.standIns):len(a.standIns)]
}

// cut splits an encoded reply around its first stand-in and that field's length.
func (a *attachments) cut(encoded []byte, flexible bool) (before []byte, payload Payload, after []byte) {
	at := bytes.Index(encoded, secret)
	if at < 0 {
		return encoded, nil, nil
	}
	var scratch [binary.MaxVarintLen32]byte
	lengthAt := at - len(appendLength(scratch[:0], standInBytes, flexible))
	index := binary.BigEndian.Uint32(encoded[at+secretBytes:])
	return encoded[:lengthAt], a.payloads[index], encoded[at+standInBytes:]
}

// splicedSize is the size of an encoded reply once payloads replace the stand-ins.
func (a *attachments) splicedSize(encoded []byte, flexible bool) (size int) {
	var scratch [binary.MaxVarintLen32]byte
	for {
		before, payload, after := a.cut(encoded, flexible)
		size += len(before)
		if payload == nil {
			return size
		}
		size += len(appendLength(scratch[:0], payload.Len(), flexible)) + payload.Len()
		encoded = after
	}
}

// resident returns the memory that the payloads hold.
func (a *attachments) resident() (bytes int) {
	for _, payload := range a.payloads {
		bytes += payload.Resident()
	}
	return bytes
}

func (a *attachments) release() {
	payloads := a.payloads
	a.payloads, a.standIns = payloads[:0], a.standIns[:0]
	for i, payload := range payloads {
		payloads[i] = nil
		payload.Release()
	}
	if borrowed := a.borrowed; borrowed != nil {
		a.borrowed = nil
		borrowed.Release()
	}
}

func appendLength(dst []byte, length int, flexible bool) []byte {
	if flexible {
		return binary.AppendUvarint(dst, uint64(length)+1)
	}
	return binary.BigEndian.AppendUint32(dst, uint32(length))
}
