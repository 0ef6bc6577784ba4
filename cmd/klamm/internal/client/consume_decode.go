package client

import (
	"fmt"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/klamm/klamm/internal/registryclient"
)

// decodedParts holds what came of a record's key and value. A part that was not decoded has the zero value.
type decodedParts map[registryclient.Part]registryclient.Decoded

// decoding is consume --decode.
type decoding struct {
	session *session
	decoder *registryclient.Decoder
	parts   []registryclient.Part
	// problems counts the keys and values that name a schema, and were printed as they are.
	problems int
	// hidden counts those of them in records that did not pass the filter, and might have if decoded.
	hidden int
}

func newDecoding(s *session, flags *registryFlags, which string) (*decoding, error) {
	parts := map[string][]registryclient.Part{"both": {registryclient.Key, registryclient.Value}, "key": {registryclient.Key}, "value": {registryclient.Value}}[which]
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

// forLayout returns a record with its decoded parts in place. A layout has no room for a problem, which goes to standard error.
func (d *decoding) forLayout(record *kgo.Record, results decodedParts) *kgo.Record {
	if d == nil {
		return record
	}
	shown := *record
	for _, part := range d.parts {
		if result := results[part]; result.Label != nil {
			*part.Of(&shown) = result.JSON
		} else if result.Problem != nil {
			d.session.note("warning: the %s at offset %d of %s:%d is printed as it is: %v", part, record.Offset, record.Topic, record.Partition, result.Problem)
		}
	}
	return &shown
}

// countHidden takes in a record that the filter has left out.
func (d *decoding) countHidden(results decodedParts) {
	for _, result := range results {
		if result.Problem != nil {
			d.hidden++
		}
	}
}

// err makes an answer that is only partly decoded an error, once all of it is printed.
func (d *decoding) err() error {
	if d == nil || d.problems == 0 {
		return nil
	}
	if d.hidden > 0 {
		return fmt.Errorf("%d of the keys and values did not decode, so the filter saw their bytes, and left out %d of them", d.problems, d.hidden)
	}
	return fmt.Errorf("%d of the keys and values did not decode, and were printed as they are", d.problems)
}
