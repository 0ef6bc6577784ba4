package protobuf

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/klamm/klamm/internal/schema"
)

// message follows message indexes. None at all mean the first message.
func (p *parsed) message(indexes []int) (protoreflect.MessageDescriptor, error) {
	if len(indexes) == 0 {
		indexes = []int{0}
	}
	var message protoreflect.MessageDescriptor
	scope, messages := "the schema", p.file.Messages()
	for _, index := range indexes {
		if index < 0 || index >= messages.Len() || messages.Get(index).IsMapEntry() {
			return nil, fmt.Errorf("%s has no message with the index %d", scope, index)
		}
		message = messages.Get(index)
		scope, messages = string(message.FullName()), message.Messages()
	}
	return message, nil
}

func (p *parsed) read(payload []byte, indexes []int, walk *recordWalk) (proto.Message, error) {
	descriptor, err := p.message(indexes)
	if err != nil {
		return nil, err
	}
	message := dynamicpb.NewMessage(descriptor)
	if err := (proto.UnmarshalOptions{Resolver: p.types, RecursionLimit: schema.MaxDepth}).Unmarshal(payload, message); err != nil {
		return nil, fmt.Errorf("not a valid %s: %w", descriptor.FullName(), libraryError(err))
	}
	return message, walk.message(message, 1)
}

func (p *parsed) Check(payload []byte, indexes []int) (err error) {
	defer recoverAsError(&err)
	_, err = p.read(payload, indexes, &recordWalk{types: p.types})
	return err
}

// HasUnknownFields says that a payload holds fields, at any depth, which the schema lacks and Decode so leaves out.
func (p *parsed) HasUnknownFields(payload []byte, indexes []int) (_ bool, err error) {
	defer recoverAsError(&err)
	walk := &recordWalk{types: p.types}
	_, err = p.read(payload, indexes, walk)
	return walk.metUnknown, err
}

// Decode follows Protobuf's JSON mapping, and shows fields that have their default value, as Confluent's tools do.
func (p *parsed) Decode(payload []byte, indexes []int) (_ []byte, err error) {
	defer recoverAsError(&err)
	message, err := p.read(payload, indexes, &recordWalk{types: p.types})
	if err != nil {
		return nil, err
	}
	text, err := protojson.MarshalOptions{Resolver: anyResolver{p.types}, EmitDefaultValues: true}.Marshal(message)
	if err != nil {
		return nil, libraryError(err)
	}
	// protojson adds spaces at random.
	var compact bytes.Buffer
	err = json.Compact(&compact, text)
	return compact.Bytes(), err
}

func (p *parsed) Encode(text []byte, indexes []int) (_ []byte, err error) {
	defer recoverAsError(&err)
	descriptor, err := p.message(indexes)
	if err != nil {
		return nil, err
	}
	message := dynamicpb.NewMessage(descriptor)
	if err := (protojson.UnmarshalOptions{Resolver: anyResolver{p.types}, RecursionLimit: schema.MaxDepth}).Unmarshal(text, message); err != nil {
		return nil, nameField(text, libraryError(err))
	}
	if err := (&recordWalk{types: p.types, encoding: true}).message(message, 1); err != nil {
		return nil, err
	}
	payload, err := marshal(message)
	if payload == nil {
		payload = []byte{} // Kafka would take nil for a tombstone.
	}
	return payload, libraryError(err)
}

// nameField replaces the line and column in an error of protojson with the path of the field there.
func nameField(text []byte, err error) error {
	var line, column int
	position, cause, _ := strings.Cut(err.Error(), "): ")
	if _, noPosition := fmt.Sscanf(strings.TrimPrefix(position, "syntax error "), "(line %d:%d", &line, &column); noPosition != nil {
		return err
	}
	rest := text
	for range line - 1 {
		_, rest, _ = bytes.Cut(rest, []byte("\n"))
	}
	for range column - 1 {
		_, size := utf8.DecodeRune(rest)
		rest = rest[size:]
	}
	path, _ := pathAt(json.NewDecoder(bytes.NewReader(text)), int64(len(text)-len(rest)), 0)
	if path == "" {
		return errors.New(cause)
	}
	return fmt.Errorf("field %q: %s", strings.TrimPrefix(path, "."), cause)
}

// pathAt reads one value, or up to the token at offset if that lies within it.
func pathAt(decoder *json.Decoder, offset int64, depth int) (path string, found bool) {
	token, err := decoder.Token()
	if err != nil || decoder.InputOffset() > offset || depth > 2*schema.MaxDepth {
		return "", true
	}
	if _, opens := token.(json.Delim); !opens {
		return "", false
	}
	for i := 0; decoder.More(); i++ {
		step := "[" + strconv.Itoa(i) + "]"
		if token == json.Delim('{') {
			name, err := decoder.Token()
			if err != nil {
				return "", true
			}
			step = fmt.Sprint(".", name)
		}
		if path, found := pathAt(decoder, offset, depth+1); found {
			return step + path, true
		}
	}
	_, err = decoder.Token()
	return "", err != nil || decoder.InputOffset() > offset
}
