package registryclient

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr"

	"github.com/klamm/klamm/internal/schema"
	"github.com/klamm/klamm/internal/schema/protobuf"
	"github.com/klamm/klamm/internal/schema/serde"
)

// missLifetime is how long an id stays unknown before the registry is asked again.
const missLifetime = 30 * time.Second

// Part is a record's key or its value.
type Part string

// The parts of a record.
const (
	Key   Part = "key"
	Value Part = "value"
)

// Of returns where a record holds the part.
func (p Part) Of(record *kgo.Record) *[]byte {
	if p == Key {
		return &record.Key
	}
	return &record.Value
}

func (p Part) isHeader(header kgo.RecordHeader) bool {
	return p == Key && header.Key == serde.KeyHeader || p == Value && header.Key == serde.ValueHeader
}

// Label names the schema of a key or a value.
type Label struct {
	Subject string `json:"subject,omitempty"`
	Version int    `json:"version,omitempty"`
	ID      int    `json:"id"`
	// Message is the name of a Protobuf message.
	Message string `json:"message,omitempty"`
}

// Decoded is a key or a value: JSON with its label, or a problem, or neither if it names no schema.
type Decoded struct {
	JSON    []byte
	Label   *Label
	Problem error
}

// Decoder turns keys and values into JSON.
type Decoder struct {
	registry *Registry
	now      func() time.Time
	cache    cache[usage, *writerSchema]
}

// usage is an id in one part of a topic's records. Contexts have ids of their own, so the topic's subject decides what an id means.
type usage struct {
	id    serde.ID
	topic string
	part  Part
}

// writerSchema is what the registry said of an id: a schema, or a problem that holds until it expires.
type writerSchema struct {
	schema.Schema
	language schema.Type
	label    Label
	messages []protobuf.Message
	problem  error
	expires  time.Time
}

// NewDecoder fails if the registry cannot be reached.
func (r *Registry) NewDecoder(ctx context.Context) (*Decoder, error) {
	return &Decoder{registry: r, now: time.Now}, r.Reach(ctx)
}

// Decode fails only if the registry cannot be asked. What is wrong with the data is the result's Problem.
func (d *Decoder) Decode(ctx context.Context, record *kgo.Record, part Part) (Decoded, error) {
	var header []byte
	for _, h := range record.Headers {
		if part.isHeader(h) {
			header = h.Value
		}
	}
	data := *part.Of(record)
	framed, err := serde.Unframe(data, header)
	switch {
	case data == nil, err != nil && header == nil:
		return Decoded{}, nil
	case err != nil:
		return Decoded{Problem: errors.New("its header holds no schema id")}, nil
	}
	writer, err := d.writerSchema(ctx, usage{framed.ID, record.Topic, part})
	switch {
	case err != nil:
		return Decoded{}, err
	case writer.problem != nil && header == nil && framed.ID == serde.ID{}:
		return Decoded{}, nil // a small number of eight bytes begins like the id 0
	case writer.problem != nil:
		return Decoded{Problem: writer.problem}, nil
	}
	payload, indexes, err := framed.Payload(writer.language)
	if err == nil {
		payload, err = writer.Decode(payload, indexes)
	}
	if err != nil {
		return Decoded{Problem: fmt.Errorf("it does not fit the schema with the id %s: %w", framed.ID, err)}, nil
	}
	label := writer.label
	if at := slices.IndexFunc(writer.messages, func(m protobuf.Message) bool { return slices.Equal(m.Indexes, indexes) }); at >= 0 {
		label.Message = writer.messages[at].Name
	}
	return Decoded{JSON: payload, Label: &label}, nil
}

func (d *Decoder) writerSchema(ctx context.Context, u usage) (*writerSchema, error) {
	if known := d.cache.entries[u]; known != nil && (known.problem == nil || d.now().Before(known.expires)) {
		return known, nil
	}
	writer, fetcher := &writerSchema{expires: d.now().Add(missLifetime)}, d.registry.newFetcher()
	found, err := d.registry.byID(ctx, u.id, u.topic+"-"+string(u.part))
	if isNotFound(err) {
		writer.problem = fmt.Errorf("the registry has no schema with the id %s", u.id)
	} else if err != nil {
		return nil, err
	} else if document, err := fetcher.document(ctx, found, 0); err == nil {
		writer.language, writer.label = document.language, Label{Subject: found.Subject, Version: found.Version, ID: found.ID}
		if writer.Schema, err = document.parse(); err != nil {
			writer.problem = fmt.Errorf("the schema with the id %s cannot be read: %w", u.id, err)
		}
		writer.messages = protobuf.Messages(writer.Schema)
	} else if isNotFound(err) || errors.Is(err, schema.ErrTooComplex) {
		reason, _, _ := strings.Cut(err.Error(), "\n")
		writer.problem = fmt.Errorf("the schema with the id %s cannot be read: %s", u.id, reason)
	} else {
		return nil, err
	}
	d.cache.put(u, writer, fetcher.bytes)
	return writer, nil
}

// byID returns a schema with a subject that has it: the wanted one if it can, and none if the registry names none.
func (r *Registry) byID(ctx context.Context, id serde.ID, wanted string) (found sr.SubjectSchema, err error) {
	found.ID, ctx = int(id.Number), WithDeleted(ctx)
	hints := []string{wanted, ""}
	if id.HasGUID() {
		ids, err := r.client.SchemaIDsByGUID(ctx, id.String())
		if err == nil && len(ids) == 0 {
			err = &sr.ResponseError{StatusCode: http.StatusNotFound}
		}
		if err != nil {
			return found, explain(ctx, err)
		}
		prefix := ":" + ids[0].Context + ":"
		found.ID, hints = ids[0].ID, []string{prefix + wanted, prefix}
	}
	var versions []sr.SubjectVersion
	for _, hint := range hints {
		hinted := sr.WithParams(ctx, sr.Subject(hint))
		if found.Schema, err = r.client.SchemaByID(hinted, found.ID); isNotFound(err) {
			continue
		} else if err == nil {
			if versions, err = r.client.SchemaVersionsByID(hinted, found.ID); isNotFound(err) || status(err) == http.StatusForbidden {
				err = nil
			}
		}
		break
	}
	for i, v := range versions {
		if _, name := splitContext(v.Subject); i == 0 || name == wanted {
			found.Subject, found.Version = v.Subject, v.Version
		}
	}
	return found, explain(ctx, err)
}
