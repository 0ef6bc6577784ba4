package protobuf

import (
	"errors"
	"fmt"
	"math"
	"unicode/utf8"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/klamm/klamm/internal/schema"
)

// anyResolver lets an Any hold a type that the schema does not have, which protojson alone would refuse.
// Its JSON is then {"@type": ..., "value": base64}, as for a BytesValue, which recordWalk makes of it.
type anyResolver struct{ *dynamicpb.Types }

func (r anyResolver) FindMessageByURL(url string) (protoreflect.MessageType, error) {
	if messageType, err := r.Types.FindMessageByURL(url); err == nil {
		return messageType, nil
	}
	return (*wrapperspb.BytesValue)(nil).ProtoReflect().Type(), nil
}

// recordWalk finds what has no form in JSON, and bounds the work of making that.
type recordWalk struct {
	types    *dynamicpb.Types
	encoding bool
	work     int
	// metUnknown says that some message has a field that the schema lacks.
	metUnknown bool
}

func (w *recordWalk) message(message protoreflect.Message, depth int) error {
	descriptor := message.Descriptor()
	w.metUnknown = w.metUnknown || len(message.GetUnknown()) > 0
	switch w.work += descriptor.Fields().Len(); {
	case depth > schema.MaxDepth:
		return tooComplex("messages may be nested %d deep", schema.MaxDepth)
	case w.work > maxRecordWork:
		return tooComplex("a record may have %d fields, counting those that are not set", maxRecordWork)
	}
	switch descriptor.FullName() {
	case "google.protobuf.Any":
		return w.any(message, depth)
	case "google.protobuf.Timestamp", "google.protobuf.Duration", "google.protobuf.FieldMask":
		_, err := protojson.Marshal(message.Interface())
		return libraryError(err)
	case "google.protobuf.Value":
		kind := message.WhichOneof(descriptor.Oneofs().Get(0))
		if kind == nil {
			return errors.New("a google.protobuf.Value has nothing set")
		}
		if number, ok := message.Get(kind).Interface().(float64); ok && (math.IsNaN(number) || math.IsInf(number, 0)) {
			return fmt.Errorf("a google.protobuf.Value cannot be %v", number)
		}
	}
	for field, v := range message.Range {
		if err := w.field(field, v, depth); errors.Is(err, schema.ErrTooComplex) {
			return err
		} else if err != nil {
			return fmt.Errorf("field %s: %w", field.Name(), err)
		}
	}
	return nil
}

func (w *recordWalk) field(field protoreflect.FieldDescriptor, v protoreflect.Value, depth int) error {
	switch {
	case field.IsMap():
		for key, item := range v.Map().Range {
			if err := errors.Join(w.single(field.MapKey(), key.Value(), depth), w.single(field.MapValue(), item, depth)); err != nil {
				return err
			}
		}
	case field.IsList():
		for i := range v.List().Len() {
			if err := w.single(field, v.List().Get(i), depth); err != nil {
				return err
			}
		}
	default:
		return w.single(field, v, depth)
	}
	return nil
}

func (w *recordWalk) single(field protoreflect.FieldDescriptor, v protoreflect.Value, depth int) error {
	switch {
	case field.Message() != nil:
		return w.message(v.Message(), depth+1)
	case field.Kind() == protoreflect.StringKind && !utf8.ValidString(v.String()):
		return errors.New("the string is not UTF-8")
	}
	return nil
}

func (w *recordWalk) any(message protoreflect.Message, depth int) error {
	fields := message.Descriptor().Fields()
	url, data := message.Get(fields.ByNumber(1)).String(), message.Get(fields.ByNumber(2)).Bytes()
	if url == "" {
		if len(data) > 0 {
			return errors.New("a google.protobuf.Any has a value and no type")
		}
		return nil
	}
	// Each Any copies the bytes of those within it.
	w.work += len(data) / 8
	data, err := w.anyValue(url, data, depth)
	if err == nil {
		message.Set(fields.ByNumber(2), protoreflect.ValueOfBytes(data))
	}
	return err
}

func (w *recordWalk) anyValue(url string, data []byte, depth int) ([]byte, error) {
	messageType, unknown := w.types.FindMessageByURL(url)
	switch {
	case unknown != nil && w.encoding:
		var wrapper wrapperspb.BytesValue
		err := proto.Unmarshal(data, &wrapper)
		return wrapper.Value, err
	case unknown != nil:
		return marshal(wrapperspb.Bytes(data))
	}
	inner := messageType.New()
	if err := (proto.UnmarshalOptions{Resolver: w.types, AllowPartial: true, RecursionLimit: schema.MaxDepth}).Unmarshal(data, inner.Interface()); err != nil {
		return nil, libraryError(err)
	}
	if err := w.message(inner, depth+1); err != nil {
		return nil, err
	}
	return marshal(inner.Interface())
}
