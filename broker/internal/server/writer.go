package server

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"os"
	"sync"
	"time"

	"github.com/rs/zerolog"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	// minSendfileBytes is where sendfile starts to beat a copy that shares its write.
	minSendfileBytes = 128 << 10
	// flushBytes is as much as is worth gathering for one write.
	flushBytes = 256 << 10
	// maxPooledOutput keeps one huge reply from pinning its buffer.
	maxPooledOutput = 4 << 20
)

var outputs = sync.Pool{New: func() any { return new([]byte) }}

func giveOutput(output *[]byte) {
	if *output = (*output)[:0]; cap(*output) <= maxPooledOutput {
		outputs.Put(output)
	}
}

// writer gathers replies and writes them. A write that fails ends the
// connection through onError, and later ones do nothing.
type writer struct {
	conn    net.Conn
	files   *fileSender
	timeout time.Duration
	onError func(error)
	logger  *zerolog.Logger

	// mutex is all but never contended: one goroutine at a time writes replies,
	// and the others use tryFlush.
	mutex    sync.Mutex
	output   *[]byte // nil while nothing is gathered
	deadline lazyDeadline
	failed   bool
}

func (w *writer) gathered() []byte {
	if w.output == nil {
		w.output = outputs.Get().(*[]byte)
	}
	return *w.output
}

func (w *writer) writeReply(correlationID int32, response kmsg.Response, attached *attachments) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.failed {
		return
	}
	start := len(w.gathered())
	out := binary.BigEndian.AppendUint64(w.gathered(), uint64(uint32(correlationID)))
	// A client reads the ApiVersions header before it knows what the broker speaks.
	if response.IsFlexible() && response.Key() != kmsg.ApiVersions.Int16() {
		out = append(out, 0)
	}
	if len(attached.payloads) == 0 {
		out = response.AppendTo(out)
		binary.BigEndian.PutUint32(out[start:], uint32(len(out)-start-4))
		*w.output = out
	} else {
		encoded := outputs.Get().(*[]byte)
		defer giveOutput(encoded)
		*encoded = response.AppendTo(*encoded)
		binary.BigEndian.PutUint32(out[start:], uint32(len(out)-start-4+attached.splicedSize(*encoded, response.IsFlexible())))
		*w.output = out
		w.splice(*encoded, response.IsFlexible(), attached)
	}
	if len(w.gathered()) >= flushBytes {
		w.flushLocked()
	}
}

func (w *writer) splice(encoded []byte, flexible bool, attached *attachments) {
	for !w.failed {
		before, payload, after := attached.cut(encoded, flexible)
		out := append(w.gathered(), before...)
		if payload == nil {
			*w.output = out
			return
		}
		*w.output = appendLength(out, payload.Len(), flexible)
		w.writePayload(payload)
		encoded = after
	}
}

func (w *writer) writePayload(payload Payload) {
	size := payload.Len()
	if w.files != nil && size >= minSendfileBytes {
		if file, position := payload.File(); file != nil {
			w.extendDeadline()
			if err := w.files.send(*w.output, file, position, size); err != nil {
				w.fail(err)
				return
			}
			if file, _ = payload.File(); file == nil {
				w.fail(badInput{errors.New("the log was truncated while its records were being sent")})
				return
			}
			*w.output = (*w.output)[:0]
			w.logger.Trace().Int("bytes", size).Msg("sent records with sendfile")
			return
		}
	}
	out, err := payload.AppendTo(*w.output)
	if err != nil {
		// The reply's size may have gone out already, so no error code can follow.
		w.fail(badInput{fmt.Errorf("reading the records for a reply: %w", err)})
		return
	}
	if *w.output = out; len(out) >= flushBytes {
		w.flushLocked()
	}
}

// writeToken writes a frame with no header.
func (w *writer) writeToken(token []byte) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	out := append(appendLength(w.gathered(), len(token), false), token...)
	*w.output = out
}

func (w *writer) flush() {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.flushLocked()
}

// tryFlush leaves the flush to whoever is writing already.
func (w *writer) tryFlush() {
	if w.mutex.TryLock() {
		defer w.mutex.Unlock()
		w.flushLocked()
	}
}

func (w *writer) flushLocked() {
	if w.output == nil {
		return
	}
	if !w.failed && len(*w.output) > 0 {
		w.extendDeadline()
		if _, err := w.conn.Write(*w.output); err != nil {
			w.fail(err)
		}
	}
	w.files.cork(false)
	giveOutput(w.output)
	w.output = nil
}

func (w *writer) extendDeadline() {
	if w.deadline.extend(w.timeout) {
		_ = w.conn.SetWriteDeadline(w.deadline.at) // the write reports a closed connection
	}
}

func (w *writer) fail(err error) {
	w.failed = true
	if errors.Is(err, os.ErrDeadlineExceeded) {
		err = badInput{fmt.Errorf("the client has not read its replies for %s", w.timeout)}
	}
	w.onError(err)
}
