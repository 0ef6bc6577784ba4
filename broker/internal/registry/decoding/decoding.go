// Package decoding turns stored keys and values into JSON, by the schemas that they
// name, for someone whose rights decide which schemas exist. It never changes the registry.
package decoding

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/klamm/klamm/broker/internal/registry/catalog"
	"github.com/klamm/klamm/internal/schema"
	"github.com/klamm/klamm/internal/schema/serde"
	"github.com/klamm/klamm/protocol"
)

const (
	// maxBytes bounds a key or a value that is decoded, which takes many times its size in memory.
	maxBytes = 8 << 20
	// A registry that has not answered within confirmTimeout is left alone for confirmBackoff.
	confirmTimeout, confirmBackoff = 2 * time.Second, 10 * time.Second
)

// Registry is what a decoder needs of the broker's registry.
type Registry interface {
	Cached() *catalog.State
	Current(context.Context) (*catalog.State, error)
}

// Part is a record's key or its value, as a subject's name ends.
type Part string

// The parts of a record that can have a schema.
const (
	Key   Part = "key"
	Value Part = "value"
)

func (p Part) of(record *protocol.Record) (data, header []byte) {
	if p == Key {
		return record.Key, record.LastHeader(serde.KeyHeader)
	}
	return record.Value, record.LastHeader(serde.ValueHeader)
}

// Outcome says how far decoding got.
type Outcome int

// The outcomes.
const (
	// Null is Kafka's null, which needs no schema.
	Null Outcome = iota
	// NoID is data that names no schema.
	NoID
	// UnknownID is data that names, or only looks as if it named, a schema that the reader cannot find.
	UnknownID
	// NotTried is data that may well be sound.
	NotTried
	// Malformed is data that does not fit its schema.
	Malformed
	Decoded
)

// Result is what came of one key or value.
type Result struct {
	Outcome Outcome
	ID      serde.ID
	// Version is nil unless the schema was found, and Schema unless it could be used.
	Version *catalog.Version
	Schema  schema.Schema
	// OfTopic says that the version is of the topic's own subject for this part.
	OfTopic bool
	JSON    []byte
	// Err says why there is no JSON, unless nothing shows that the data was meant to have a schema.
	Err error
}

// Decoder decodes the records of one topic, on one goroutine. However many of
// them have unknown ids, it asks the registry once, until [Decoder.Renew].
type Decoder struct {
	registry Registry
	visible  catalog.Visible
	topic    string

	state *catalog.State
	// asked says that state is confirmed, unless unavailable says why it is not.
	asked         bool
	unavailable   error
	unavailableAt time.Time
	found         map[lookup]Result
}

type lookup struct {
	part Part
	id   serde.ID
}

// New returns a decoder for records that were stored before its first use.
func New(registry Registry, visible catalog.Visible, topic string) *Decoder {
	return &Decoder{registry: registry, visible: visible, topic: topic, state: registry.Cached(), found: map[lookup]Result{}}
}

// Renew prepares for records that have been stored since, whose schemas may be new too.
func (d *Decoder) Renew() {
	d.state, d.asked = d.registry.Cached(), d.unavailable != nil && time.Since(d.unavailableAt) < confirmBackoff
	clear(d.found)
}

func (d *Decoder) confirm(ctx context.Context) {
	if d.asked {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, confirmTimeout)
	defer cancel()
	state, err := d.registry.Current(ctx)
	if d.asked, d.unavailable, d.unavailableAt = true, err, time.Now(); err == nil {
		d.state = state
	}
}

func (d *Decoder) subject(part Part) string { return d.state.Dealias(d.topic + "-" + string(part)) }

// HasSubject reports whether the topic has a subject for a part.
func (d *Decoder) HasSubject(ctx context.Context, part Part) bool {
	d.confirm(ctx)
	_, err := d.state.Version(d.subject(part), catalog.Latest, false)
	return err == nil && d.visible(d.subject(part))
}

// Decode decodes a part of a record.
func (d *Decoder) Decode(ctx context.Context, record *protocol.Record, part Part) Result {
	data, header := part.of(record)
	if data == nil {
		return Result{Outcome: Null}
	}
	framed, err := serde.Unframe(data, header)
	if err != nil {
		if header != nil {
			return Result{Outcome: NoID, Err: errors.New("its header holds no schema id")}
		}
		return Result{Outcome: NoID}
	}
	result := d.find(ctx, lookup{part, framed.ID})
	switch {
	case result.Outcome == UnknownID && header != nil:
		result.Err = fmt.Errorf("its header names the schema id %s, which was not found", framed.ID)
	case result.Schema == nil:
	case len(data) > maxBytes:
		result.Err = fmt.Errorf("it is larger than the %d bytes that are decoded", maxBytes)
	case ctx.Err() != nil:
		result.Err = context.Cause(ctx)
	default:
		result.decode(framed)
	}
	return result
}

func (r *Result) decode(framed serde.Framed) {
	payload, message, err := framed.Payload(r.Version.Type)
	if err == nil {
		r.JSON, err = r.Schema.Decode(payload, message)
	}
	switch r.Err = err; {
	case err == nil:
		r.Outcome = Decoded
	case !errors.Is(err, schema.ErrTooComplex):
		r.Outcome = Malformed
	}
}

// find remembers only the ids that it finds, since a binary topic may seem to have any number.
func (d *Decoder) find(ctx context.Context, wanted lookup) Result {
	if result, known := d.found[wanted]; known {
		return result
	}
	version, certain := d.seek(wanted)
	if !certain && !d.asked {
		d.confirm(ctx)
		version, _ = d.seek(wanted)
	}
	result := Result{Outcome: NotTried, ID: wanted.id, Version: version}
	switch {
	case version == nil && d.unavailable != nil:
		result.Err = fmt.Errorf("it may have the schema id %s, but the registry cannot be asked. %w", wanted.id, d.unavailable)
		return result
	case version == nil:
		return Result{Outcome: UnknownID, ID: wanted.id}
	case !d.state.ImportsVisible(version, d.visible):
		result.Err = errors.New("its schema refers to a subject that you may not read")
	default:
		if parsed, err := d.state.Parse(version); err != nil {
			result.Err = fmt.Errorf("its schema is not valid: %w", err)
		} else {
			result.Schema = parsed
		}
	}
	result.OfTopic = catalog.Unqualified(version.Subject) == catalog.Unqualified(d.subject(wanted.part))
	d.found[wanted] = result
	return result
}

// seek prefers the topic's own subject. certain says that no later state could have a better answer.
func (d *Decoder) seek(wanted lookup) (version *catalog.Version, certain bool) {
	subject := d.subject(wanted.part)
	if !wanted.id.HasGUID() {
		return d.state.ByID(wanted.id.Number, subject, d.visible)
	}
	if version = d.state.RegisteredGUID(subject, wanted.id.GUID); version == nil || !d.visible(subject) {
		version = catalog.FirstVisible(d.state.WithGUID(wanted.id.GUID), d.visible)
	}
	return version, version != nil
}
