package protobuf

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/descriptorpb"
)

// style says how to print a file.
type style struct {
	options func(element proto.Message) []option
	// normalize sorts all that has no meaningful order. Messages keep theirs, since records count them.
	normalize bool
	// spellOutMaps prints a map's entry as a message, which keeps the indexes of the messages after it.
	spellOutMaps bool
	// omitExtensions leaves out extensions, their ranges, and custom options other than Confluent's.
	omitExtensions bool
}

// printer lays a file out as Confluent's registry does, without comments.
type printer struct {
	writer
	style
	file *descriptorpb.FileDescriptorProto
}

func printFile(file *descriptorpb.FileDescriptorProto, s style) string {
	p := &printer{style: s, file: file}
	switch syntax := file.GetSyntax(); {
	case syntax == "editions":
		p.line("edition = ", quote(strings.TrimPrefix(file.GetEdition().String(), "EDITION_")), ";")
	case syntax == "proto3", syntax == "proto2" && !p.normalize:
		p.line("syntax = ", quote(syntax), ";")
	}
	if file.GetPackage() != "" {
		p.line("package ", file.GetPackage(), ";")
	}
	p.section()
	p.imports()
	p.section()
	p.optionStatements(file)
	p.section()
	inline := p.inlineMessages("."+file.GetPackage(), file.MessageType, file.Extension)
	p.types("."+file.GetPackage(), file.MessageType, file.EnumType, inline)
	p.section()
	p.extensions(file.Extension, inline)
	p.section()
	for _, service := range file.Service {
		p.service(service)
	}
	return p.out.String()
}

// ordered sorts a copy if the style normalizes.
func ordered[E any](p *printer, items []E, compare func(a, b E) int) []E {
	if p.normalize {
		return slices.SortedStableFunc(slices.Values(items), compare)
	}
	return items
}

func (p *printer) imports() {
	public := make([]bool, len(p.file.Dependency))
	for _, i := range p.file.PublicDependency {
		public[i] = true
	}
	names := map[bool][]string{}
	for i, name := range p.file.Dependency {
		names[public[i]] = append(names[public[i]], name)
	}
	for _, name := range ordered(p, names[false], strings.Compare) {
		p.line("import ", quote(name), ";")
	}
	for _, name := range ordered(p, names[true], strings.Compare) {
		p.line("import public ", quote(name), ";")
	}
}

func (p *printer) printedOptions(element proto.Message) []option {
	options := p.options(element)
	if p.omitExtensions {
		options = slices.DeleteFunc(options, func(o option) bool {
			return strings.HasPrefix(o.name, "(") && !strings.HasPrefix(o.name, "(confluent.")
		})
	}
	if p.normalize {
		sortOptions(options)
	}
	return options
}

func (p *printer) optionStatements(element proto.Message) {
	for _, o := range p.printedOptions(element) {
		p.write("option ")
		p.option(o, " = ")
		p.line(";")
	}
}

func (p *printer) compactOptions(element proto.Message) {
	if options := p.printedOptions(element); len(options) > 0 {
		p.write(" ")
		p.list(len(options), func(i int) { p.option(options[i], " = ") })
	}
}

func (p *printer) declaration(keyword, name string, body func()) {
	p.write(keyword, " ", name)
	p.block(body)
	p.line()
}

func (p *printer) types(scope string, messages []*descriptorpb.DescriptorProto, enums []*descriptorpb.EnumDescriptorProto, inline inlineMessages) {
	for _, message := range messages {
		if !inline.messages[message] {
			p.declaration("message", message.GetName(), func() { p.messageBody(scope, message) })
		}
	}
	for _, enum := range enums {
		p.declaration("enum", enum.GetName(), func() { p.enumBody(enum) })
	}
}

func (p *printer) messageBody(parent string, message *descriptorpb.DescriptorProto) {
	scope := qualify(parent, message.GetName())
	inline := p.inlineMessages(scope, message.NestedType, slices.Concat(message.Field, message.Extension))
	var reserved [][2]int32
	for _, r := range message.ReservedRange {
		reserved = append(reserved, [2]int32{r.GetStart(), r.GetEnd() - 1})
	}
	p.reserved(reserved, int32(protowire.MaxValidNumber), message.ReservedName)
	p.section()
	p.optionStatements(message)
	p.section()
	var oneofs []int32
	members := map[int32][]*descriptorpb.FieldDescriptorProto{}
	for _, field := range ordered(p, message.Field, byNumber) {
		if !inOneof(field) {
			p.field(field, inline)
			continue
		}
		if members[field.GetOneofIndex()] == nil {
			oneofs = append(oneofs, field.GetOneofIndex())
		}
		members[field.GetOneofIndex()] = append(members[field.GetOneofIndex()], field)
	}
	p.section()
	for _, i := range oneofs {
		p.declaration("oneof", message.OneofDecl[i].GetName(), func() {
			p.optionStatements(message.OneofDecl[i])
			p.section()
			for _, field := range members[i] {
				p.field(field, inline)
			}
		})
	}
	p.section()
	p.extensionRanges(message.ExtensionRange)
	p.section()
	p.extensions(message.Extension, inline)
	p.section()
	p.types(scope, message.NestedType, message.EnumType, inline)
}

func (p *printer) extensionRanges(ranges []*descriptorpb.DescriptorProto_ExtensionRange) {
	if p.omitExtensions {
		return
	}
	byStart := func(a, b *descriptorpb.DescriptorProto_ExtensionRange) int {
		return cmp.Compare(a.GetStart(), b.GetStart())
	}
	for _, r := range ordered(p, ranges, byStart) {
		p.write("extensions ", formatRange(r.GetStart(), r.GetEnd()-1, int32(protowire.MaxValidNumber)))
		p.compactOptions(r)
		p.line(";")
	}
}

func (p *printer) reserved(ranges [][2]int32, highest int32, names []string) {
	for _, r := range ordered(p, ranges, func(a, b [2]int32) int { return cmp.Compare(a[0], b[0]) }) {
		p.line("reserved ", formatRange(r[0], r[1], highest), ";")
	}
	for _, name := range ordered(p, names, strings.Compare) {
		if p.file.GetSyntax() != "editions" {
			name = quote(name)
		}
		p.line("reserved ", name, ";")
	}
}

func formatRange(first, last, highest int32) string {
	switch last {
	case first:
		return itoa(first)
	case highest:
		return itoa(first) + " to max"
	}
	return itoa(first) + " to " + itoa(last)
}

func itoa(n int32) string { return strconv.Itoa(int(n)) }

func (p *printer) enumBody(enum *descriptorpb.EnumDescriptorProto) {
	var reserved [][2]int32
	for _, r := range enum.ReservedRange {
		reserved = append(reserved, [2]int32{r.GetStart(), r.GetEnd()})
	}
	p.reserved(reserved, math.MaxInt32, enum.ReservedName)
	p.optionStatements(enum)
	// The first constant is the default, and the first of several aliases is the name in JSON, so both stay first.
	rest := ordered(p, enum.Value[1:], func(a, b *descriptorpb.EnumValueDescriptorProto) int {
		return cmp.Compare(a.GetNumber(), b.GetNumber())
	})
	for _, constant := range slices.Concat(enum.Value[:1], rest) {
		p.write(constant.GetName(), " = ", itoa(constant.GetNumber()))
		p.compactOptions(constant)
		p.line(";")
	}
}

func (p *printer) service(service *descriptorpb.ServiceDescriptorProto) {
	stream := map[bool]string{true: "stream "}
	p.declaration("service", service.GetName(), func() {
		p.optionStatements(service)
		p.section()
		for _, method := range service.Method {
			p.write("rpc ", method.GetName(), " (", stream[method.GetClientStreaming()], method.GetInputType(),
				") returns (", stream[method.GetServerStreaming()], method.GetOutputType(), ")")
			if len(p.printedOptions(method)) > 0 {
				p.block(func() { p.optionStatements(method) })
			}
			p.line(";")
		}
	})
}
