package client

import (
	"fmt"
	"io"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/klamm/klamm/internal/schemas"
)

// decodedParts holds what came of a record's key and value. A part that was not decoded has the zero value.
type decodedParts map[schemas.Part]schemas.Decoded

// decoding is consume --decode.
type decoding struct {
	session *session
	decoder *schemas.Decoder
	parts   []schemas.Part
	// problems counts the keys and values that name a schema, and were printed as they are.
	problems int
}

func newDecoding(s *session, flags *registryFlags, which string) (*decoding, error) {
	parts := map[string][]schemas.Part{"both": {schemas.Key, schemas.Value}, "key": {schemas.Key}, "value": {schemas.Value}}[which]
	if parts == nil {
		return nil, fmt.Errorf("--decode must be key, value or both, not %q", which)
	}
	registry, err := flags.forRecords(s)
	if err != nil {
		return nil, err
	}
	decoder, err := registry.NewDecoder(s.command.Context())
	return &decoding{session: s, decoder: decoder, parts: parts}, err
}

// decode returns nothing for a nil receiver, which stands for no --decode.
func (d *decoding) decode(record *kgo.Record) (decodedParts, error) {
	if d == nil {
		return nil, nil
	}
	results := decodedParts{}
	for _, part := range d.parts {
		result, err := d.decoder.Decode(d.session.command.Context(), record, part)
		if err != nil {
			return nil, fmt.Errorf("stopped at offset %d of %s:%d: %w", record.Offset, record.Topic, record.Partition, err)
		}
		if results[part] = result; result.Problem != nil {
			d.problems++
		}
	}
	return results, nil
}

// before decodes records for a layout. That has no room for a problem, which goes to standard error.
func (d *decoding) before(layOut func(io.Writer, *kgo.Record) error) func(io.Writer, *kgo.Record) error {
	return func(out io.Writer, record *kgo.Record) error {
		results, err := d.decode(record)
		if err != nil {
			return err
		}
		shown := *record
		for _, part := range d.parts {
			if result := results[part]; result.Label != nil {
				*part.Of(&shown) = result.JSON
			} else if result.Problem != nil {
				d.session.note("warning: the %s at offset %d of %s:%d is printed as it is: %v", part, record.Offset, record.Topic, record.Partition, result.Problem)
			}
		}
		return layOut(out, &shown)
	}
}

// err makes an answer that is only partly decoded an error, once all of it is printed.
func (d *decoding) err() error {
	if d == nil || d.problems == 0 {
		return nil
	}
	return fmt.Errorf("%d of the keys and values did not decode, and were printed as they are", d.problems)
}
