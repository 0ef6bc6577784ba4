package protobuf

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/klamm/klamm/internal/schema"
)

const maxReasons = 100

// comparison applies Confluent's rules, and gives its names and paths for what breaks them.
type comparison struct {
	ctx            context.Context
	reader, writer protoreflect.FileDescriptor
	// broken says for each pair of messages that has been met whether a reason was found in it.
	broken  map[[2]protoreflect.MessageDescriptor]bool
	found   int
	reasons []string
}

func (p *parsed) Incompatibilities(ctx context.Context, writer schema.Schema) ([]string, error) {
	other, ok := writer.(*parsed)
	if !ok {
		return nil, errors.New("a Protobuf schema can be compared only with another")
	}
	c := &comparison{ctx: ctx, reader: p.file, writer: other.file, broken: map[[2]protoreflect.MessageDescriptor]bool{}}
	if c.reader.Package() != c.writer.Package() {
		c.report("PACKAGE_CHANGED", "#/", "the writer's package is '%s' and the reader's is '%s'", c.writer.Package(), c.reader.Package())
	}
	c.messages(c.reader.Messages(), c.writer.Messages())
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return c.reasons, nil
}

func (c *comparison) report(errorType, path, format string, args ...any) {
	if c.found++; c.found <= maxReasons {
		c.reasons = append(c.reasons, fmt.Sprintf(`{errorType:"%s", description:"At path '%s', %s"}`, errorType, path, fmt.Sprintf(format, args...)))
	}
}

func localName(d protoreflect.Descriptor) string {
	return strings.TrimPrefix(string(d.FullName()), string(d.ParentFile().Package())+".")
}

func pathOf(d protoreflect.Descriptor) string {
	field, ok := d.(protoreflect.FieldDescriptor)
	switch {
	case !ok:
		return "#/" + strings.ReplaceAll(localName(d), ".", "/")
	case oneofOf(field) != nil:
		return pathOf(oneofOf(field)) + "/" + itoa(int32(field.Number()))
	}
	return pathOf(field.Parent()) + "/" + itoa(int32(field.Number()))
}

// oneofOf ignores the oneof that stands for proto3's "optional".
func oneofOf(field protoreflect.FieldDescriptor) protoreflect.OneofDescriptor {
	if oneof := field.ContainingOneof(); oneof != nil && !oneof.IsSynthetic() {
		return oneof
	}
	return nil
}

func (c *comparison) messages(readers, writers protoreflect.MessageDescriptors) {
	for i := range writers.Len() {
		writer := writers.Get(i)
		switch reader := readers.ByName(writer.Name()); {
		case writer.IsMapEntry():
		case reader == nil:
			c.report("MESSAGE_REMOVED", pathOf(writer), "the reader lacks the writer's message %s", writer.Name())
		default:
			c.message(reader, writer)
		}
	}
}

// message reports whether the pair is incompatible. Each pair is compared once, which also ends recursion.
func (c *comparison) message(reader, writer protoreflect.MessageDescriptor) bool {
	pair := [2]protoreflect.MessageDescriptor{reader, writer}
	if broken, met := c.broken[pair]; met || c.ctx.Err() != nil {
		return broken
	}
	c.broken[pair] = false
	before := c.found
	for i := range reader.Oneofs().Len() {
		c.readerOneof(reader.Oneofs().Get(i), writer)
	}
	for i := range writer.Oneofs().Len() {
		c.writerOneof(reader, writer.Oneofs().Get(i))
	}
	for i := range writer.Fields().Len() {
		written := writer.Fields().Get(i)
		if read := reader.Fields().ByNumber(written.Number()); read != nil {
			c.field(pathOf(read), read, written)
		} else if written.Cardinality() == protoreflect.Required {
			c.report("REQUIRED_FIELD_REMOVED", pathOf(written), "the reader lacks the writer's required field %s", written.Name())
		}
	}
	for i := range reader.Fields().Len() {
		if read := reader.Fields().Get(i); read.Cardinality() == protoreflect.Required && writer.Fields().ByNumber(read.Number()) == nil {
			c.report("REQUIRED_FIELD_ADDED", pathOf(read), "the reader requires the field %s, which the writer lacks", read.Name())
		}
	}
	c.messages(reader.Messages(), writer.Messages())
	c.broken[pair] = c.found > before
	return c.broken[pair]
}

// readerOneof finds fields that the writer can set together, of which the reader would keep only one.
func (c *comparison) readerOneof(oneof protoreflect.OneofDescriptor, writer protoreflect.MessageDescriptor) {
	plain, oneofs := 0, map[protoreflect.OneofDescriptor]bool{}
	for i := range oneof.Fields().Len() {
		switch written := writer.Fields().ByNumber(oneof.Fields().Get(i).Number()); {
		case written == nil:
		case oneofOf(written) == nil:
			plain++
		default:
			oneofs[oneofOf(written)] = true
		}
	}
	const description = "the reader's oneof %s has fields that the writer can set together"
	switch {
	case plain > 1:
		c.report("MULTIPLE_FIELDS_MOVED_TO_ONEOF", pathOf(oneof), description, oneof.Name())
	case plain+len(oneofs) > 1:
		c.report("FIELD_MOVED_TO_EXISTING_ONEOF", pathOf(oneof), description, oneof.Name())
	}
}

// writerOneof finds choices that the reader would take for no choice. A oneof may go as a whole.
func (c *comparison) writerOneof(reader protoreflect.MessageDescriptor, oneof protoreflect.OneofDescriptor) {
	var removed []protoreflect.FieldDescriptor
	for i := range oneof.Fields().Len() {
		if written := oneof.Fields().Get(i); reader.Fields().ByNumber(written.Number()) == nil {
			removed = append(removed, written)
		}
	}
	if oneof.IsSynthetic() || len(removed) == oneof.Fields().Len() && reader.Oneofs().ByName(oneof.Name()) == nil {
		return
	}
	for _, written := range removed {
		c.report("ONEOF_FIELD_REMOVED", pathOf(written), "the reader lacks the field %s of the writer's oneof %s", written.Name(), oneof.Name())
	}
}

func (c *comparison) field(path string, reader, writer protoreflect.FieldDescriptor) {
	changed := func(errorType string) {
		c.report(errorType, path, "the field %s is %s for the writer and %s for the reader", reader.Name(), describe(writer), describe(reader))
	}
	switch {
	case reader.IsMap() && writer.IsMap():
		c.field(path, reader.MapKey(), writer.MapKey())
		c.field(path, reader.MapValue(), writer.MapValue())
	case reader.IsMap() || writer.IsMap(), reader.Kind() != writer.Kind() && (reader.Message() != nil || writer.Message() != nil):
		changed("FIELD_KIND_CHANGED")
	case reader.Message() != nil:
		// The schema's own messages are compared where they are declared.
		imported := reader.Message().ParentFile() != c.reader || writer.Message().ParentFile() != c.writer
		if localName(reader.Message()) != localName(writer.Message()) {
			changed("FIELD_NAMED_TYPE_CHANGED")
		} else if imported && c.message(reader.Message(), writer.Message()) {
			c.report("FIELD_NAMED_TYPE_CHANGED", path, "the field %s has the type %s, whose two versions are incompatible", reader.Name(), reader.Message().FullName())
		}
	case encoding(reader.Kind()) != encoding(writer.Kind()):
		changed("FIELD_SCALAR_KIND_CHANGED")
	case encoding(reader.Kind()) != protoreflect.BytesKind && hasLabel(reader) && hasLabel(writer) && reader.Cardinality() != writer.Cardinality():
		changed("FIELD_NUMERIC_LABEL_CHANGED")
	}
}

func hasLabel(field protoreflect.FieldDescriptor) bool {
	return field.Cardinality() != protoreflect.Optional || field.HasOptionalKeyword()
}

// encoding gives the same kind for scalars that can be read as one another.
func encoding(kind protoreflect.Kind) protoreflect.Kind {
	switch kind {
	case protoreflect.Int32Kind, protoreflect.Uint32Kind, protoreflect.Uint64Kind, protoreflect.BoolKind, protoreflect.EnumKind:
		return protoreflect.Int64Kind
	case protoreflect.Sint32Kind:
		return protoreflect.Sint64Kind
	case protoreflect.Sfixed32Kind:
		return protoreflect.Fixed32Kind
	case protoreflect.Sfixed64Kind:
		return protoreflect.Fixed64Kind
	case protoreflect.StringKind:
		return protoreflect.BytesKind
	}
	return kind
}

func describe(field protoreflect.FieldDescriptor) string {
	text := field.Kind().String()
	switch {
	case field.IsMap():
		return "a map"
	case field.Message() != nil:
		text += " " + string(field.Message().FullName())
	}
	if hasLabel(field) {
		return field.Cardinality().String() + " " + text
	}
	return text
}
