package protobuf

import (
	"fmt"
	"slices"
	"strings"

	"github.com/bufbuild/protocompile/ast"
	"github.com/bufbuild/protocompile/linker"
	"github.com/bufbuild/protocompile/options"
	"github.com/bufbuild/protocompile/reporter"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/klamm/klamm/internal/schema"
)

// compiledFile is a file whose names are resolved.
type compiledFile struct {
	// descriptor is for records and comparisons, and linked for the files that import this one.
	descriptor protoreflect.FileDescriptor
	linked     linker.File

	imports, public importedFiles
	publicPaths     int

	canonical     string
	wasSerialized bool
	// declared has all of the imports, and resolved those that exist. They share all else.
	declared, resolved *descriptorpb.FileDescriptorProto
	// unknownOptions are the custom options that no import declares.
	unknownOptions map[proto.Message][]option
}

// link resolves a file's names. Like Confluent's registry, it accepts an import that is not
// given if no type comes from it, and custom options that nothing declares. Both stay in the text.
func (c *compiler) link(source *sourceFile) (*compiledFile, error) {
	declared := source.FileDescriptorProto()
	if syntax := source.AST().Syntax; syntax != nil {
		declared.Syntax = new(syntax.Syntax.AsString())
	}
	file := &compiledFile{
		canonical: printFile(declared, style{options: source.options}),
		declared:  &descriptorpb.FileDescriptorProto{Dependency: declared.Dependency, PublicDependency: declared.PublicDependency},
		resolved:  declared,
	}
	if len(file.canonical) > schema.MaxBytes {
		return nil, errTooLong()
	}
	if _, err := countTokens(file.canonical); err != nil {
		return nil, err
	}
	missing, err := c.resolveImports(file)
	if err != nil {
		return nil, err
	}
	if file.imports.paths()*source.tokens > maxLinkWork {
		return nil, tooComplex("a file of this size has too many imports")
	}
	file.unknownOptions = c.takeUnknownOptions(source)
	implied := impliedJSONNames(declared)

	handler := reporter.NewHandler(nil)
	linked, err := linker.Link(source.Result, file.imports.linked(), c.symbols, handler)
	if err != nil {
		if len(missing) > 0 {
			err = fmt.Errorf("%w (no reference is given for the import %q)", err, missing[0])
		}
		return nil, err
	}
	if _, err := options.InterpretOptions(linked, handler); err != nil {
		return nil, err
	}
	if err := linked.ValidateOptions(handler, c.symbols); err != nil {
		return nil, err
	}
	file.linked = linked
	for _, field := range implied {
		field.JsonName = nil
	}
	source.restoreMessages()
	if file.descriptor, err = protodesc.NewFile(declared, c.registry); err != nil {
		return nil, libraryError(err)
	}
	return file, libraryError(c.registry.RegisterFile(file.descriptor))
}

// resolveImports leaves a file with the imports that exist, and names the others.
func (c *compiler) resolveImports(file *compiledFile) (missing []string, err error) {
	names := file.declared.Dependency
	if c.needsMeta(file.resolved) {
		names = append(slices.Clone(names), metaFile)
		file.declared.Dependency = names
	}
	if file.imports, err = c.loadImports(names); err != nil {
		return nil, err
	}
	public := map[string]bool{}
	for _, i := range file.declared.PublicDependency {
		public[names[i]] = true
	}
	resolved := file.resolved
	resolved.Dependency, resolved.PublicDependency, resolved.WeakDependency = nil, nil, nil
	for _, name := range names {
		if c.files[name] == nil {
			missing = append(missing, name)
			continue
		}
		if public[name] {
			resolved.PublicDependency = append(resolved.PublicDependency, int32(len(resolved.Dependency)))
			file.public = append(file.public, c.files[name])
		}
		resolved.Dependency = append(resolved.Dependency, name)
	}
	file.publicPaths = file.public.paths()
	return missing, nil
}

// needsMeta reports whether a file uses Confluent's options without importing them. They
// must reach the serialized form all the same, because their tags tell clients what to encrypt.
func (c *compiler) needsMeta(file *descriptorpb.FileDescriptorProto) bool {
	if file.GetName() == metaFile || slices.Contains(file.Dependency, metaFile) {
		return false
	}
	for element := range elements(file) {
		for _, written := range uninterpreted(element) {
			name := strings.TrimPrefix(written.Name[0].GetNamePart(), ".")
			if strings.HasPrefix(name, "confluent.") && strings.HasSuffix(name, "_meta") {
				return true
			}
		}
	}
	return false
}

func (c *compiler) learnExtensions(file *descriptorpb.FileDescriptorProto) {
	var learn func(scope string, extensions []*descriptorpb.FieldDescriptorProto, messages []*descriptorpb.DescriptorProto)
	learn = func(scope string, extensions []*descriptorpb.FieldDescriptorProto, messages []*descriptorpb.DescriptorProto) {
		for _, extension := range extensions {
			for name := qualify(scope, extension.GetName()); name != ""; _, name, _ = strings.Cut(name, ".") {
				c.extensionNames[name]++
			}
		}
		for _, message := range messages {
			learn(qualify(scope, message.GetName()), message.Extension, message.NestedType)
		}
	}
	learn("."+file.GetPackage(), file.Extension, file.MessageType)
}

func (c *compiler) takeUnknownOptions(source *sourceFile) map[proto.Message][]option {
	c.learnExtensions(source.FileDescriptorProto())
	unknown := map[proto.Message][]option{}
	for element := range elements(source.FileDescriptorProto()) {
		var known []*descriptorpb.UninterpretedOption
		for _, written := range uninterpreted(element) {
			isUnknown := slices.ContainsFunc(written.Name, func(part *descriptorpb.UninterpretedOption_NamePart) bool {
				return part.GetIsExtension() && c.extensionNames[part.GetNamePart()] == 0
			})
			if isUnknown || (c.registered || len(c.importing) > 0) && !isDeclared(element, written.Name[0]) {
				unknown[element] = append(unknown[element], source.option(written))
			} else {
				known = append(known, written)
				c.anchor(written)
			}
		}
		if unknown[element] != nil {
			setUninterpreted(element, known)
		}
	}
	return unknown
}

// anchor puts a dot before the full names of an option's extensions. Serializers leave
// it out, and in the package io.confluent.x, confluent.field_meta would be sought below io.
func (c *compiler) anchor(written *descriptorpb.UninterpretedOption) {
	for _, part := range written.Name {
		if name := part.GetNamePart(); part.GetIsExtension() && c.extensionNames[name] == 1 && c.extensionNames["."+name] == 1 {
			part.NamePart = new("." + name)
		}
	}
}

// isDeclared is false for a name without parentheses that Protobuf does not have for this element.
func isDeclared(element proto.Message, part *descriptorpb.UninterpretedOption_NamePart) bool {
	name := protoreflect.Name(part.GetNamePart())
	return part.GetIsExtension() || name == "default" || name == "json_name" || optionsOf(element).Descriptor().Fields().ByName(name) != nil
}

// impliedJSONNames lists the fields whose json_name the parser filled in. It is removed
// again, so that a text which goes through the serialized form comes back the same.
func impliedJSONNames(file *descriptorpb.FileDescriptorProto) []*descriptorpb.FieldDescriptorProto {
	isJSONName := func(written *descriptorpb.UninterpretedOption) bool {
		return written.Name[0].GetNamePart() == "json_name"
	}
	var fields []*descriptorpb.FieldDescriptorProto
	for element := range elements(file) {
		if field, ok := element.(*descriptorpb.FieldDescriptorProto); ok && !slices.ContainsFunc(uninterpreted(field), isJSONName) {
			fields = append(fields, field)
		}
	}
	return fields
}

// restoreMessages gives map entries their option back. It also moves the messages that
// a field implies behind the others, because message indexes count only those in the text.
func (s *sourceFile) restoreMessages() {
	implied := func(message *descriptorpb.DescriptorProto) int {
		if _, written := s.MessageNode(message).(*ast.MessageNode); written {
			return 0
		}
		return 1
	}
	writtenFirst := func(a, b *descriptorpb.DescriptorProto) int { return implied(a) - implied(b) }
	slices.SortStableFunc(s.FileDescriptorProto().MessageType, writtenFirst)
	for element := range elements(s.FileDescriptorProto()) {
		message, ok := element.(*descriptorpb.DescriptorProto)
		if !ok {
			continue
		}
		slices.SortStableFunc(message.NestedType, writtenFirst)
		if s.mapEntries[s.MessageNode(message)] {
			proto.Merge(message, &descriptorpb.DescriptorProto{Options: &descriptorpb.MessageOptions{MapEntry: new(true)}})
			slices.SortFunc(message.Field, byNumber)
		}
	}
}

// normalizer and serializer keep what they need of a file, so that its syntax tree can be freed.
func (f *compiledFile) normalizer(types *dynamicpb.Types) func() string {
	declared, resolved, unknown := f.declared, f.resolved, f.unknownOptions
	return func() string {
		declared.Syntax, declared.Edition, declared.Package, declared.Options = resolved.Syntax, resolved.Edition, resolved.Package, resolved.Options
		declared.MessageType, declared.EnumType = resolved.MessageType, resolved.EnumType
		declared.Extension, declared.Service = resolved.Extension, resolved.Service
		unknown[declared] = unknown[resolved]
		reader := optionReader{types: types, normalize: true}
		return printFile(declared, style{normalize: true, options: func(element proto.Message) []option {
			return append(reader.options(element), unknown[element]...)
		}})
	}
}

func (f *compiledFile) serializer() func() ([]byte, error) {
	resolved := f.resolved
	return func() ([]byte, error) { return marshal(resolved) }
}
