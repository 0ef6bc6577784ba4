package server

import (
	"crypto/tls"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/rs/zerolog"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/budget"
)

const (
	// minSendfileBytes is where sendfile starts to beat a copy that shares its write.
	minSendfileBytes = 128 << 10
	// flushBytes is as much as is worth gathering for one write. TLS makes a copy, so there it is less.
	flushBytes, tlsFlushBytes = 256 << 10, 64 << 10
	// streamBytes is the buffer that records are streamed through.
	streamBytes = 64 << 10
	// maxPooledOutput keeps one huge reply from pinning its buffer.
	maxPooledOutput = 512 << 10
	// maxSpareBytes is unused room in a buffer that is not worth a copy.
	maxSpareBytes = 2 << 10
)

var outputs = sync.Pool{New: func() any { return new([]byte) }}

func giveOutput(output *[]byte) {
	if *output = (*output)[:0]; cap(*output) <= maxPooledOutput {
		outputs.Put(output)
	}
}

// shrink trades a buffer that is mostly empty for a copy, before a transfer that may
// take long. Otherwise a few slow consumers would fill the room for large requests.
func shrink(output *[]byte) *[]byte {
	if cap(*output) <= 2*len(*output)+maxSpareBytes {
		return output
	}
	defer giveOutput(output)
	return new(slices.Clone(*output))
}

// writer gathers replies and writes them. A write that fails ends the
// connection through onError, and later ones do nothing.
type writer struct {
	conn net.Conn
	// send is conn's Write, or what does the same with fewer system calls.
	send    func([]byte) (int, error)
	files   *fileSender
	timeout time.Duration
	onError func(error)
	logger  *zerolog.Logger
	// chunkBytes is as much as is gathered before it is written.
	chunkBytes int
	stall      *budget.Stall

	// mutex is all but never contended: one goroutine at a time writes replies,
	// and the others use tryFlush.
	mutex    sync.Mutex
	output   *[]byte // nil while nothing is gathered
	deadline lazyDeadline
	failed   bool
	meter    replyMeter
	// writing counts the buffer of the write under way, and splicing what waits behind it.
	writing, splicing budget.Share
	// long says that the reply under way has so many records that it may take long to send.
	long bool
}

func (w *writer) hold(share *budget.Share, bytes int) {
	if w.long {
		share.SetLasting(bytes)
	} else {
		share.Set(bytes)
	}
}

func (w *writer) open(conn net.Conn, account *budget.Account) {
	w.conn, w.send, w.files, w.chunkBytes = conn, conn.Write, newFileSender(conn), flushBytes
	if send := socketSender(conn); send != nil {
		w.send = send
	} else if stream, secure := conn.(*tls.Conn); secure {
		socket := stream.NetConn().(*tlsSocket)
		w.send = func(data []byte) (int, error) { return socket.writeThrough(stream, data) }
		w.chunkBytes = tlsFlushBytes
	}
	w.stall, w.writing, w.splicing = &account.Writing, account.Share(), account.Share()
}

func (w *writer) gathered() []byte {
	if w.output == nil {
		w.output = outputs.Get().(*[]byte)
	}
	return *w.output
}

func (w *writer) writeReply(r *reply) {
	response, attached := r.response, &r.attached
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.failed {
		return
	}
	if r.timing.began != 0 {
		w.meter.requests.CountErrors(r.timing.api, response)
	}
	start := len(w.gathered())
	out := binary.BigEndian.AppendUint64(w.gathered(), uint64(uint32(r.correlationID)))
	// A client reads the ApiVersions header before it knows what the broker speaks.
	if response.IsFlexible() && response.Key() != kmsg.ApiVersions.Int16() {
		out = append(out, 0)
	}
	if len(attached.payloads) == 0 {
		out = response.AppendTo(out)
		binary.BigEndian.PutUint32(out[start:], uint32(len(out)-start-4))
		*w.output = out
		if cap(out) > maxPooledOutput {
			w.writing.Set(cap(out))
		}
		r.forget()
	} else {
		encoded, flexible := outputs.Get().(*[]byte), response.IsFlexible()
		*encoded = response.AppendTo(*encoded)
		size := attached.splicedSize(*encoded, flexible)
		if w.long = size >= minSendfileBytes; w.long {
			encoded = shrink(encoded)
		}
		defer giveOutput(encoded)
		binary.BigEndian.PutUint32(out[start:], uint32(len(out)-start-4+size))
		*w.output = out
		w.hold(&w.splicing, cap(*encoded)+attached.resident())
		defer w.splicing.Release()
		r.forget()
		w.splice(*encoded, flexible, attached)
		w.long = false
	}
	if r.timing.began != 0 {
		w.meter.add(r.timing)
	}
	if len(w.gathered()) >= w.chunkBytes {
		w.flushLocked()
	}
}

// forget lets go of a response that has been encoded. A modest reservation is kept
// until the reply has been written, since it is what limits the number of replies
// whose size nobody could know beforehand.
func (r *reply) forget() {
	if r.response = nil; r.work.Bytes() > budget.MaxMediumBytes {
		r.work.Release()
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
		w.writePayload(payload, len(after) == 0)
		encoded = after
	}
}

// refusedFile says that sendfile gave up on a file after so many bytes of it, as
// it does at once on some file systems and in some sandboxes.
type refusedFile struct {
	error
	sent int
}

func (w *writer) writePayload(payload Payload, endsReply bool) {
	if w.files != nil && payload.Len() >= minSendfileBytes {
		if file, position := payload.File(); file != nil {
			w.sendPayload(payload, file, position, endsReply)
			return
		}
	}
	w.copyPayload(payload, 0)
}

func (w *writer) sendPayload(payload Payload, file *os.File, position int64, endsReply bool) {
	w.extendDeadline()
	w.output = shrink(w.output)
	w.hold(&w.writing, cap(*w.output))
	// The reply must stay incomplete until the records are known to have been the right ones.
	sent, size := 0, payload.Len()
	if endsReply {
		size--
	}
	w.stall.Begin()
	err := w.files.send(*w.output, file, position, size, w.stall)
	if intact, _ := payload.File(); endsReply && err == nil && intact != nil {
		sent = size
		err = w.files.send(nil, file, position+int64(sent), 1, w.stall)
	}
	w.stall.End()
	*w.output = (*w.output)[:0]
	if refused, ok := errors.AsType[refusedFile](err); ok {
		// If the disk has failed, the read says so and takes the log offline.
		w.logger.Debug().Err(refused).Str("file", file.Name()).Msg("copying records that sendfile refused")
		w.copyPayload(payload, sent+refused.sent)
		return
	}
	if file, _ = payload.File(); err == nil && file == nil {
		err = badInput{errors.New("the log was truncated while its records were being sent")}
	}
	if err != nil {
		w.fail(err)
		return
	}
	w.logger.Trace().Int("bytes", payload.Len()).Msg("sent records with sendfile")
}

// copyPayload sends a payload, but for its first bytes if those have been sent. A
// small one is gathered, and a large one streamed through one buffer.
func (w *writer) copyPayload(payload Payload, sent int) {
	var err error
	if sent == 0 && payload.Len() <= w.chunkBytes {
		if *w.output, err = appendPayload(*w.output, payload); err == nil && len(*w.output) >= w.chunkBytes {
			w.flushLocked()
		}
	} else {
		err = w.streamPayload(payload, sent)
	}
	if err != nil {
		// The reply's size may have gone out already, so no error code can follow.
		// The client never gets the whole frame, and so uses none of it.
		w.fail(badInput{fmt.Errorf("reading the records for a reply: %w", err)})
	}
}

func (w *writer) streamPayload(payload Payload, sent int) error {
	buffer := takeBuffer(streamBytes)
	defer giveBuffer(buffer)
	// What has been gathered shares the first write, if it leaves room.
	if len(*w.output) > len(*buffer)/2 {
		w.flushLocked()
	}
	head := copy(*buffer, w.gathered())
	giveOutput(w.output)
	w.output = nil
	w.hold(&w.writing, len(*buffer))
	defer w.writing.Release()
	for ; sent < payload.Len() && !w.failed; head = 0 {
		size := min(payload.Len()-sent, len(*buffer)-head)
		if err := payload.ReadPart((*buffer)[head:head+size], sent); err != nil {
			return err
		}
		w.write((*buffer)[:head+size])
		sent += size
	}
	return nil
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
		w.hold(&w.writing, cap(*w.output))
		w.write(*w.output)
	}
	w.files.cork(false)
	w.meter.observe()
	giveOutput(w.output)
	w.output = nil
	w.writing.Release()
}

// write sends data in chunks, so that a slow reader can be told from one that has stopped.
func (w *writer) write(data []byte) {
	w.extendDeadline()
	defer w.stall.End()
	for len(data) > 0 && !w.failed {
		w.stall.Begin()
		n, err := w.send(data[:min(len(data), budget.ProgressBytes)])
		if err != nil {
			w.fail(err)
		}
		w.stall.Moved(n)
		data = data[n:]
	}
}

func (w *writer) extendDeadline() {
	if w.deadline.extend(w.timeout) {
		_ = w.conn.SetWriteDeadline(w.deadline.at) // the write reports a closed connection
	}
}

func (w *writer) fail(err error) {
	w.failed = true
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded):
		err = badInput{fmt.Errorf("the client has not read its replies for %s", w.timeout)}
	case !isDisconnect(err) && !errors.As(err, new(badInput)):
		err = badInput{fmt.Errorf("sending a reply: %w", err)}
	}
	w.onError(err)
}

// disconnects are what a write gets once either side has closed the connection.
// The two numbers are Windows's WSAECONNABORTED and WSAECONNRESET.
var disconnects = []error{net.ErrClosed, io.ErrClosedPipe, syscall.EPIPE, syscall.ECONNRESET, syscall.Errno(10053), syscall.Errno(10054)}

func isDisconnect(err error) bool {
	return slices.ContainsFunc(disconnects, func(target error) bool { return errors.Is(err, target) })
}
