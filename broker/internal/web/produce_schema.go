package web

import (
	"bytes"
	"cmp"
	"encoding/json"
	"net/http"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/klamm/klamm/broker/internal/registry/decoding"
	"github.com/klamm/klamm/internal/exactjson"
	"github.com/klamm/klamm/internal/registryclient"
	"github.com/klamm/klamm/internal/schema/serde"
	"github.com/klamm/klamm/protocol"
)

// schemaChoice names the schema for a key or a value: a subject's version, by
// default the latest, or else the one that the copied record has.
type schemaChoice struct {
	Subject  string `json:"subject"`
	Version  int32  `json:"version"`
	Message  string `json:"message"`
	Original bool   `json:"original"`
}

// protobufSchema is the one kind whose records may hold more than their JSON shows.
type protobufSchema interface {
	HasUnknownFields(payload []byte, indexes []int) (bool, error)
}

// encode replaces the JSON in one part of a record with the bytes of its schema.
func (c *composer) encode(record *kgo.Record, part registryclient.Part, choice schemaChoice, original *kgo.Record) error {
	switch {
	case choice == schemaChoice{Original: true}:
		return c.encodeAs(original, record, part)
	case choice.Original || choice.Subject == "" || choice.Version < 0:
		return errorf(http.StatusBadRequest, "%sSchema takes either a subject, with a version from 1 and a message if you like, or original alone", part)
	}
	return c.encodeWith(registryclient.Label{Subject: choice.Subject, Version: int(choice.Version), Message: choice.Message}, false, record, part)
}

func (c *composer) encodeWith(label registryclient.Label, evenDeleted bool, record *kgo.Record, part registryclient.Part) error {
	return c.withRegistry(func(registry *registryclient.Registry) error {
		if c.encoders == nil {
			c.encoders = registry.NewEncoders()
		}
		ctx := c.Context
		if evenDeleted {
			ctx = registryclient.WithDeleted(ctx)
		}
		encoder, err := c.encoders.For(ctx, label)
		if err != nil {
			return errorf(registryStatus(err), "the %s's schema cannot be used: %.2000v", part, err)
		}
		if exactjson.Decode(*part.Of(record), new(json.RawMessage)) != nil {
			return errorf(http.StatusBadRequest, "the %s must be JSON to be encoded with %s; a string goes in double quotes", part, encoder.Version)
		}
		if err := encoder.Encode(record, part); err != nil {
			return errorf(http.StatusBadRequest, "the %s does not fit %s: %.2000v", part, encoder.Version, err)
		}
		return nil
	})
}

// encodeAs keeps the original's schema and Protobuf message, and the way in which it names them: by id or
// by GUID, in a prefix or in a header.
func (c *composer) encodeAs(original, record *kgo.Record, part registryclient.Part) error {
	name := serde.ValueHeader
	if part == registryclient.Key {
		name = serde.KeyHeader
	}
	stored := &protocol.Record{Key: original.Key, Value: original.Value}
	header := lastHeader(original, name)
	if header != nil {
		stored.Headers = []protocol.Header{{Key: []byte(name), Value: header}}
	}
	found := decoding.New(c.node.Registry, c.node.Registry.VisibleTo(c.session), original.Topic).Decode(c, stored, decoding.Part(part))
	framed, err := serde.Unframe(*part.Of(original), header)
	if err != nil || found.Schema == nil {
		return errorf(http.StatusBadRequest, "%sSchema asks for the original's, but %v", part,
			cmp.Or(found.Err, errorf(http.StatusBadRequest, "copyOf names no record whose %s has a known schema", part)))
	}
	language, label := found.Version.Type, registryclient.Label{Subject: found.Version.Subject, Version: int(found.Version.Number)}
	before, message, err := framed.Payload(language)
	if err != nil || message != nil {
		if label.Message = framed.RecordName(language, found.Schema); label.Message == "" {
			return errorf(http.StatusBadRequest, "the original's %s names no message of its schema; choose a subject and a message", part)
		}
	}
	if file, ok := found.Schema.(protobufSchema); ok {
		// Bytes that do not decode were never shown as JSON, so they are replaced and not edited.
		if unknown, _ := file.HasUnknownFields(before, message); unknown {
			return errorf(http.StatusConflict, "the original's %s has fields that its schema lacks, and an edit would lose them; send it unedited, or choose a subject to go on without them", part)
		}
	}

	encoded := &kgo.Record{Key: record.Key, Value: record.Value}
	if err := c.encodeWith(label, true, encoded, part); err != nil {
		return err
	}
	anew, _ := serde.Unframe(*part.Of(encoded), nil) // the encoder has just framed it
	payload := (*part.Of(encoded))[len(anew.Prefix(language)):]
	if *part.Of(record) = payload; header == nil {
		*part.Of(record) = slices.Concat(framed.Prefix(language), payload)
	}
	if !bytes.Equal(lastHeader(record, name), header) {
		return errorf(http.StatusBadRequest, "the header %s must stay as it is in the original, or readers would not find the %s's schema", name, part)
	}
	return nil
}

func lastHeader(record *kgo.Record, key string) []byte {
	for _, header := range slices.Backward(record.Headers) {
		if header.Key == key {
			return header.Value
		}
	}
	return nil
}
