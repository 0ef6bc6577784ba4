package client

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"sync"

	"github.com/spf13/cobra"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/klamm/klamm/internal/exactjson"
	"github.com/klamm/klamm/internal/jsonrecord"
	"github.com/klamm/klamm/internal/registryclient"
)

// schemaFlags are the flags of produce that choose the schema for one part of a record.
type schemaFlags struct {
	part             registryclient.Part
	prefix           string
	version, message string
}

func (f *schemaFlags) register(command *cobra.Command, r *registryFlags, part registryclient.Part, prefix string) {
	f.part, f.prefix = part, prefix
	command.Flags().StringVar(&f.version, prefix+"schema", "", fmt.Sprintf("read each %s as JSON, and encode it with the schema `SUBJECT[:VERSION]`", part))
	command.Flags().StringVar(&f.message, prefix+"message", "", fmt.Sprintf("the `NAME` of the Protobuf message for --%sschema (default the first)", prefix))
	// It fails only for a flag that does not exist.
	_ = command.RegisterFlagCompletionFunc(prefix+"schema", func(command *cobra.Command, _ []string, prefix string) ([]string, cobra.ShellCompDirective) {
		return r.completeSubjects(command, nil, prefix)
	})
}

// encoding turns the JSON in keys and values into the bytes of their schemas.
type encoding struct {
	session *session
	// chosen holds the encoders that flags name. Any other is named by a line of --json.
	chosen   map[registryclient.Part]*registryclient.Encoder
	encoders func() (*registryclient.Encoders, error)
}

// newEncoding asks the registry only if a flag names a schema.
func newEncoding(s *session, r *registryFlags, parts ...schemaFlags) (*encoding, error) {
	e := &encoding{s, map[registryclient.Part]*registryclient.Encoder{}, sync.OnceValues(func() (*registryclient.Encoders, error) {
		registry, err := r.forRecords(s)
		if err != nil {
			return nil, err
		}
		return registry.NewEncoders(), nil
	})}
	for _, f := range parts {
		if !s.command.Flags().Changed(f.prefix + "schema") {
			if f.message != "" {
				return nil, fmt.Errorf("--%smessage needs --%[1]sschema", f.prefix)
			}
			continue
		}
		version, err := registryclient.ParseVersion(f.version)
		if err != nil {
			return nil, fmt.Errorf("--%sschema: %w", f.prefix, err)
		}
		encoders, err := e.encoders()
		if err != nil {
			return nil, err
		}
		label := registryclient.Label{Subject: version.Subject, Version: version.Number, Message: f.message}
		if e.chosen[f.part], err = encoders.For(s.command.Context(), label); err != nil {
			return nil, fmt.Errorf("--%sschema %s: %w", f.prefix, f.version, err)
		}
	}
	return e, nil
}

// cut splits a line at the key separator. A key in JSON may hold the separator itself.
func (e *encoding) cut(line, separator []byte) (key, value []byte, found bool) {
	if e.chosen[registryclient.Key] != nil && !bytes.HasPrefix(line, separator) {
		if decoder := json.NewDecoder(bytes.NewReader(line)); decoder.Decode(new(json.RawMessage)) == nil {
			end := int(decoder.InputOffset())
			padding, value, found := bytes.Cut(line[end:], separator)
			return line[:end+len(padding)], value, found
		}
	}
	return bytes.Cut(line, separator)
}

// encodeText encodes a record that was cut from a line of text. An empty key is a null one.
func (e *encoding) encodeText(record *kgo.Record, tombstones bool) error {
	for _, part := range []registryclient.Part{registryclient.Key, registryclient.Value} {
		switch encoder, data := e.chosen[part], part.Of(record); {
		case encoder == nil:
		case len(bytes.TrimSpace(*data)) > 0:
			if err := encode(encoder, record, part); err != nil {
				return err
			}
		case part == registryclient.Key || tombstones:
			*data = nil
		default:
			return errors.New("has no value\npass --tombstones to send it as null")
		}
	}
	return nil
}

// encodeJSON encodes a record from a line of --json, where a flag or the line names a schema.
func (e *encoding) encodeJSON(record *kgo.Record, line *jsonrecord.Line, tombstones bool) error {
	for _, part := range []registryclient.Part{registryclient.Key, registryclient.Value} {
		encoder, given := e.chosen[part], line.Part(part)
		switch {
		case encoder == nil && *given.Label == nil:
			continue
		case *given.Base64 != nil || *given.Problem != "":
			return fmt.Errorf("has a %s that is bytes, and not JSON to encode\nwith --json alone, each record keeps its own schema, and bytes are sent as they are", part)
		case *given.Label == nil && (*part.Of(record) == nil || tombstones && part == registryclient.Value && len(record.Value) == 0):
			continue
		case encoder == nil:
			encoders, err := e.encoders()
			if err == nil {
				encoder, err = encoders.For(registryclient.WithDeleted(e.session.command.Context()), **given.Label)
			}
			if err != nil {
				return fmt.Errorf("has a %sSchema that cannot be used: %w", part, err)
			}
		}
		*part.Of(record) = *given.JSON
		if err := encode(encoder, record, part); err != nil {
			return err
		}
	}
	return nil
}

func encode(encoder *registryclient.Encoder, record *kgo.Record, part registryclient.Part) error {
	text := *part.Of(record)
	err := encoder.Encode(record, part)
	if err == nil {
		return nil
	}
	// The causes are not wrapped, since an early end of the text would be taken for a broken connection.
	switch syntax := exactjson.Decode(text, new(json.RawMessage)); {
	case errors.Is(syntax, exactjson.ErrNotUTF8):
		return fmt.Errorf("has a %s that is %s", part, syntax.Error())
	case bytes.IndexByte(text, 0) >= 0:
		return jsonrecord.ErrNULBytes
	case syntax != nil:
		return fmt.Errorf("has a %s that is not JSON: %s\nwrite each on one line, with strings in double quotes; for one record that spans lines, pass --whole", part, syntax.Error())
	}
	return fmt.Errorf("has a %s that does not fit %s: %s", part, encoder.Version, err.Error())
}
