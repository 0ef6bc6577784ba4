package web

import (
	"bytes"
	"context"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"strconv"
	"unicode"
	"unicode/utf8"

	"github.com/klamm/klamm/broker/internal/registry/decoding"
	"github.com/klamm/klamm/coordinator/offsetlog"
	"github.com/klamm/klamm/internal/schema"
	"github.com/klamm/klamm/protocol"
)

const maxShownHeaders = 100

type recordView struct {
	Partition     int32      `json:"partition"`
	Offset        int64      `json:"offset"`
	Timestamp     int64      `json:"timestamp"`
	Transactional bool       `json:"transactional,omitempty"`
	Transaction   txnOutcome `json:"transaction,omitempty"`
	// ProducerID is given with a transaction, as text so that no number is rounded.
	ProducerID    string       `json:"producerId,omitempty"`
	Key           *bytesView   `json:"key"`
	Value         *bytesView   `json:"value"`
	Headers       []headerView `json:"headers"`
	HiddenHeaders int          `json:"hiddenHeaders,omitempty"`
}

type headerView struct {
	Key   *bytesView `json:"key"`
	Value *bytesView `json:"value"`
}

// bytesView shows bytes; a nil one is Kafka's null. JSON stays text, so that
// no number in it is rounded on the way.
type bytesView struct {
	// Format is json, text or hex.
	Format string `json:"format"`
	Text   string `json:"text"`
	// Size is that of the whole, of which Text is only the start if Truncated.
	Size      int  `json:"size"`
	Truncated bool `json:"truncated,omitempty"`

	// Schema is the one that a key or a value names. Decoded is the JSON that it makes of the bytes.
	Schema      *schemaView `json:"schema,omitempty"`
	Decoded     *bytesView  `json:"decoded,omitempty"`
	DecodeError string      `json:"decodeError,omitempty"`
}

type schemaView struct {
	Subject string      `json:"subject"`
	Version int32       `json:"version"`
	ID      int32       `json:"id"`
	Type    schema.Type `json:"type"`
}

// lens picks the records of a topic that match a filter, and shows them.
type lens struct {
	topic  string
	filter recordFilter
	// fieldBytes bounds what is shown of a key, of a value, and of all headers together.
	fieldBytes int
}

// decodedRecord is a record with what its schemas make of it.
type decodedRecord struct {
	protocol.Record
	decodedKey, decodedValue decoding.Result
}

func (l lens) decodeRecord(ctx context.Context, decoder *decoding.Decoder, record *protocol.Record) *decodedRecord {
	d := &decodedRecord{Record: *record}
	if l.topic == protocol.ConsumerOffsetsTopic {
		d.Key, d.Value = offsetlog.Decode(d.Key, d.Value)
	}
	// The coordinators' keys begin with a zero byte too.
	if !protocol.IsInternalTopic(l.topic) {
		d.decodedKey, d.decodedValue = decoder.Decode(ctx, record, decoding.Key), decoder.Decode(ctx, record, decoding.Value)
	}
	return d
}

// picks decodes a record only if there is a filter.
func (l lens) picks(ctx context.Context, decoder *decoding.Decoder, record *protocol.Record) bool {
	return len(l.filter) == 0 || l.filter.matches(l.decodeRecord(ctx, decoder, record))
}

func (l lens) view(partition int32, batch protocol.Batch, result txnOutcome, record *decodedRecord) *recordView {
	view := viewRecord(partition, batch, result, record, l.fieldBytes)
	shown := record.Headers[:min(len(record.Headers), maxShownHeaders)]
	view.HiddenHeaders = len(record.Headers) - len(shown)
	view.addHeaders(shown, l.fieldBytes/max(2*len(shown), 1))
	return view
}

// viewRecord shows all but the headers.
func viewRecord(partition int32, batch protocol.Batch, result txnOutcome, record *decodedRecord, limit int) *recordView {
	view := &recordView{
		Partition: partition, Offset: record.Offset, Timestamp: record.Timestamp, Transactional: batch.IsTransactional(), Transaction: result,
		Key: viewBytes(record.Key, limit), Value: viewBytes(record.Value, limit), Headers: []headerView{},
	}
	if view.Transactional {
		view.ProducerID = strconv.FormatInt(batch.ProducerID(), 10)
	}
	view.Key.addDecoded(record.decodedKey, limit)
	view.Value.addDecoded(record.decodedValue, limit)
	return view
}

func (r *recordView) addHeaders(headers []protocol.Header, limit int) {
	for _, h := range headers {
		r.Headers = append(r.Headers, headerView{viewBytes(h.Key, limit), viewBytes(h.Value, limit)})
	}
}

// storedBytes counts a record's key, value and headers.
func storedBytes(record *protocol.Record) int {
	size := len(record.Key) + len(record.Value)
	for _, h := range record.Headers {
		size += len(h.Key) + len(h.Value)
	}
	return size
}

// addDecoded leaves a null one, for which nothing is decoded, alone.
func (b *bytesView) addDecoded(result decoding.Result, limit int) {
	if v := result.Version; v != nil {
		b.Schema = &schemaView{v.Subject, v.Number, v.ID, v.Type}
	}
	switch text := result.JSON; {
	case result.Err != nil:
		b.DecodeError = fmt.Sprintf("%.500v", result.Err)
	case len(text) > limit:
		b.Decoded = &bytesView{Format: "text", Text: string(bytes.ToValidUTF8(text[:limit], nil)), Size: len(text), Truncated: true}
	case text != nil:
		b.Decoded = &bytesView{Format: "json", Text: string(text), Size: len(text)}
	}
}

func viewBytes(data []byte, limit int) *bytesView {
	if data == nil {
		return nil
	}
	view, shown := &bytesView{Format: "text", Size: len(data), Truncated: len(data) > limit}, data[:min(len(data), limit)]
	// Text is cut between characters.
	text := shown
	for view.Truncated && len(text) > max(len(shown)-utf8.UTFMax, 0) && !utf8.RuneStart(data[len(text)]) {
		text = text[:len(text)-1]
	}
	if !utf8.Valid(text) || bytes.ContainsFunc(text, func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\r' && r != '\t' }) {
		view.Format, view.Text = "hex", hex.EncodeToString(shown)
		return view
	}
	view.Text = string(text)
	if trimmed := bytes.TrimSpace(text); len(trimmed) > 0 && (trimmed[0] == '{' || trimmed[0] == '[') && !view.Truncated && json.Valid(text) {
		view.Format = "json"
	}
	return view
}
