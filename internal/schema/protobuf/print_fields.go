package protobuf

import (
	"cmp"
	"strings"

	"google.golang.org/protobuf/types/descriptorpb"
)

// inlineMessages are a scope's map entries and groups, which their fields declare.
type inlineMessages struct {
	scope    string
	byField  map[*descriptorpb.FieldDescriptorProto]*descriptorpb.DescriptorProto
	messages map[*descriptorpb.DescriptorProto]bool
}

func (p *printer) inlineMessages(scope string, messages []*descriptorpb.DescriptorProto, fields []*descriptorpb.FieldDescriptorProto) inlineMessages {
	inline := inlineMessages{
		scope:    scope,
		byField:  map[*descriptorpb.FieldDescriptorProto]*descriptorpb.DescriptorProto{},
		messages: map[*descriptorpb.DescriptorProto]bool{},
	}
	byName := map[string]*descriptorpb.DescriptorProto{}
	for _, message := range messages {
		// Before linking a field has the short name, and afterwards the full one.
		byName[message.GetName()], byName[qualify(scope, message.GetName())] = message, message
	}
	for _, field := range fields {
		message := byName[field.GetTypeName()]
		isMap := message.GetOptions().GetMapEntry() && len(message.Field) == 2 && !p.spellOutMaps &&
			field.GetLabel() == descriptorpb.FieldDescriptorProto_LABEL_REPEATED
		if isMap || message != nil && field.GetType() == descriptorpb.FieldDescriptorProto_TYPE_GROUP {
			inline.byField[field], inline.messages[message] = message, true
		}
	}
	return inline
}

func qualify(scope, name string) string { return strings.TrimSuffix(scope, ".") + "." + name }

func byNumber(a, b *descriptorpb.FieldDescriptorProto) int {
	return cmp.Compare(a.GetNumber(), b.GetNumber())
}

func inOneof(field *descriptorpb.FieldDescriptorProto) bool {
	return field.OneofIndex != nil && !field.GetProto3Optional()
}

func (p *printer) field(field *descriptorpb.FieldDescriptorProto, inline inlineMessages) {
	message := inline.byField[field]
	isMap := message.GetOptions().GetMapEntry()
	switch {
	case isMap:
		p.write("map<", typeName(message.Field[0]), ", ", typeName(message.Field[1]), "> ", field.GetName())
	case message != nil:
		p.write(p.label(field), "group ", message.GetName())
	default:
		p.write(p.label(field), typeName(field), " ", field.GetName())
	}
	p.write(" = ", itoa(field.GetNumber()))
	p.compactOptions(field)
	if message == nil || isMap {
		p.line(";")
		return
	}
	p.block(func() { p.messageBody(inline.scope, message) })
	p.line()
}

func (p *printer) label(field *descriptorpb.FieldDescriptorProto) string {
	switch syntax := p.file.GetSyntax(); {
	case field.GetLabel() == descriptorpb.FieldDescriptorProto_LABEL_REPEATED:
		return "repeated "
	case field.GetProto3Optional():
		return "optional "
	case syntax == "proto3" || syntax == "editions" || inOneof(field):
		return ""
	case field.GetLabel() == descriptorpb.FieldDescriptorProto_LABEL_REQUIRED:
		return "required "
	}
	return "optional "
}

func typeName(field *descriptorpb.FieldDescriptorProto) string {
	if field.GetTypeName() != "" {
		return field.GetTypeName()
	}
	return strings.ToLower(strings.TrimPrefix(field.GetType().String(), "TYPE_"))
}

// extensions prints one block for each message that is extended.
func (p *printer) extensions(fields []*descriptorpb.FieldDescriptorProto, inline inlineMessages) {
	if p.omitExtensions {
		return
	}
	var extendees []string
	byExtendee := map[string][]*descriptorpb.FieldDescriptorProto{}
	for _, field := range fields {
		if byExtendee[field.GetExtendee()] == nil {
			extendees = append(extendees, field.GetExtendee())
		}
		byExtendee[field.GetExtendee()] = append(byExtendee[field.GetExtendee()], field)
	}
	for _, extendee := range extendees {
		p.declaration("extend", extendee, func() {
			for _, field := range ordered(p, byExtendee[extendee], byNumber) {
				p.field(field, inline)
			}
		})
	}
}
