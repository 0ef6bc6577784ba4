package protobuf

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/dynamicpb"
)

// option is an option, or a field of a message literal. An extension's name includes its brackets.
type option struct {
	name  string
	value value
}

// value is a scalar, a list or a literal.
type value any

type (
	scalar  string
	list    []value
	literal []option
)

// with adds a field. A list of messages becomes the field repeated, and an empty
// list nothing, because protobufjs can parse neither.
func (l literal) with(name string, v value) literal {
	items, isList := v.(list)
	if !isList {
		return append(l, option{name, v})
	}
	if len(items) > 0 {
		if _, ofScalars := items[0].(scalar); ofScalars {
			return append(l, option{name, v})
		}
	}
	for _, item := range items {
		l = append(l, option{name, item})
	}
	return l
}

func sortOptions(options []option) {
	slices.SortStableFunc(options, func(a, b option) int {
		return cmp.Compare(strings.Trim(a.name, "()"), strings.Trim(b.name, "()"))
	})
}

// optionReader reads options from a linked descriptor.
type optionReader struct {
	types     *dynamicpb.Types
	normalize bool
}

func (r optionReader) options(element proto.Message) []option {
	var options []option
	if message := optionsOf(element); message.IsValid() {
		message = r.withExtensions(message)
		for _, field := range populatedFields(message) {
			switch v := message.Get(field); {
			case field.Name() == "uninterpreted_option":
			case field.IsList():
				for i := range v.List().Len() {
					options = append(options, option{fieldName(field, "(", ")"), r.single(field, v.List().Get(i))})
				}
			case field.Name() == "features" && !field.IsExtension():
				for _, feature := range populatedFields(v.Message()) {
					options = append(options, option{"features." + fieldName(feature, "(", ")"), r.single(feature, v.Message().Get(feature))})
				}
			default:
				options = append(options, option{fieldName(field, "(", ")"), r.single(field, v)})
			}
		}
	}
	if field, ok := element.(*descriptorpb.FieldDescriptorProto); ok {
		options = append(options, r.pseudoOptions(field)...)
	}
	return options
}

// withExtensions reads options again, now that their extensions are known.
// Bytes that do not fit their extension stay unknown, and so are not printed.
func (r optionReader) withExtensions(options protoreflect.Message) protoreflect.Message {
	data, err := marshal(options.Interface())
	again := options.New()
	reader := proto.UnmarshalOptions{Resolver: r.types, AllowPartial: true, RecursionLimit: maxNesting}
	if err != nil || reader.Unmarshal(data, again.Interface()) != nil {
		return options
	}
	return again
}

// pseudoOptions are written as options, and stored in the field itself.
func (r optionReader) pseudoOptions(field *descriptorpb.FieldDescriptorProto) []option {
	var options []option
	if field.DefaultValue != nil {
		text := field.GetDefaultValue()
		switch field.GetType() {
		case descriptorpb.FieldDescriptorProto_TYPE_STRING:
			text = quote(text)
		case descriptorpb.FieldDescriptorProto_TYPE_BYTES:
			text = `"` + text + `"` // A descriptor holds these escaped.
		}
		options = append(options, option{"default", scalar(text)})
	}
	implied := r.normalize && field.GetJsonName() == defaultJSONName(field.GetName())
	if field.JsonName != nil && field.Extendee == nil && !implied {
		options = append(options, option{"json_name", scalar(quote(field.GetJsonName()))})
	}
	return options
}

func defaultJSONName(name string) string {
	words := strings.Split(name, "_")
	for i, word := range words {
		if i > 0 && word != "" {
			words[i] = strings.ToUpper(word[:1]) + word[1:]
		}
	}
	return strings.Join(words, "")
}

// populatedFields gives a message's own fields in the order of their declaration, and then its extensions by number.
func populatedFields(message protoreflect.Message) []protoreflect.FieldDescriptor {
	var fields []protoreflect.FieldDescriptor
	for field := range message.Range {
		fields = append(fields, field)
	}
	rank := func(field protoreflect.FieldDescriptor) int {
		if field.IsExtension() {
			return message.Descriptor().Fields().Len() + int(field.Number())
		}
		return field.Index()
	}
	slices.SortFunc(fields, func(a, b protoreflect.FieldDescriptor) int { return rank(a) - rank(b) })
	return fields
}

func fieldName(field protoreflect.FieldDescriptor, opening, closing string) string {
	if field.IsExtension() {
		return opening + string(field.FullName()) + closing
	}
	return field.TextName()
}

func (r optionReader) literal(message protoreflect.Message) literal {
	var fields literal
	for _, field := range populatedFields(message) {
		name, v := fieldName(field, "[", "]"), message.Get(field)
		switch {
		case field.IsMap():
			fields = fields.with(name, r.entries(field, v.Map()))
		case !field.IsList():
			fields = fields.with(name, r.single(field, v))
		case r.normalize && v.List().Len() == 1:
			fields = fields.with(name, r.single(field, v.List().Get(0)))
		default:
			items := make(list, v.List().Len())
			for i := range items {
				items[i] = r.single(field, v.List().Get(i))
			}
			fields = fields.with(name, items)
		}
	}
	if r.normalize {
		sortOptions(fields)
	}
	return fields
}

func (r optionReader) entries(field protoreflect.FieldDescriptor, entries protoreflect.Map) list {
	byKey := map[string]literal{}
	for key, v := range entries.Range {
		entry := literal{{"key", r.single(field.MapKey(), key.Value())}, {"value", r.single(field.MapValue(), v)}}
		// Confluent's Java serializer writes these two backwards, and its text must equal ours.
		if !r.normalize && field.FullName() == "confluent.Meta.params" && (key.String() == "precision" || key.String() == "scale") {
			slices.Reverse(entry)
		}
		byKey[key.String()] = entry
	}
	var sorted list
	for _, key := range slices.Sorted(maps.Keys(byKey)) {
		sorted = append(sorted, byKey[key])
	}
	return sorted
}

func (r optionReader) single(field protoreflect.FieldDescriptor, v protoreflect.Value) value {
	switch field.Kind() {
	case protoreflect.MessageKind, protoreflect.GroupKind:
		return r.literal(v.Message())
	case protoreflect.StringKind:
		return scalar(quote(v.String()))
	case protoreflect.BytesKind:
		return scalar(quote(string(v.Bytes())))
	case protoreflect.FloatKind:
		return formatFloat(v.Float(), 32)
	case protoreflect.DoubleKind:
		return formatFloat(v.Float(), 64)
	case protoreflect.EnumKind:
		if constant := field.Enum().Values().ByNumber(v.Enum()); constant != nil {
			return scalar(constant.Name())
		}
	}
	return scalar(v.String())
}

func formatFloat(f float64, bits int) scalar {
	text := strconv.FormatFloat(f, 'g', -1, bits)
	if math.IsInf(f, 0) || math.IsNaN(f) {
		text = strings.ToLower(strings.TrimPrefix(text, "+"))
	}
	return scalar(text)
}

// quote makes a string literal of any bytes.
func quote(s string) string {
	const special, escapes = "\a\b\f\n\r\t\v\\'\"", `abfnrtv\'"`
	out := []byte{'"'}
	for s != "" {
		r, size := utf8.DecodeRuneInString(s)
		switch i := strings.IndexByte(special, s[0]); {
		case i >= 0:
			out = append(out, '\\', escapes[i])
		case r < ' ' || r == utf8.RuneError:
			size = 1
			out = fmt.Appendf(out, `\%03o`, s[0])
		default:
			out = append(out, s[:size]...)
		}
		s = s[size:]
	}
	return string(append(out, '"'))
}
