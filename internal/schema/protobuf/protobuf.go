// Package protobuf is the registry's Protobuf: proto2, proto3 and edition 2023,
// given as text or as a FileDescriptorProto in base64.
//
// Text is the one form that is compiled. A serialized descriptor is printed first,
// so that what the registry stores always means what it was given.
//
// The package calls protocompile's stages (parser, linker, options) and not its
// Compiler, whose package builds descriptors at every start of the program.
package protobuf

import (
	"encoding/base64"
	"fmt"
	"slices"
	"sync"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/klamm/klamm/internal/schema"
)

// rootName is the file name of the schema itself, as in Confluent's serialized form.
const rootName = "default"

type parsed struct {
	canonical     string
	normalized    func() string
	serialized    func() ([]byte, error)
	wasSerialized bool
	// file holds the messages that records can have.
	file  protoreflect.FileDescriptor
	types *dynamicpb.Types
}

// Parse compiles a schema with its imports.
func Parse(source schema.Source) (_ schema.Schema, err error) {
	defer recoverAsError(&err)
	c, err := newCompiler(source)
	if err != nil {
		return nil, err
	}
	name := rootName
	for c.texts[name] != "" {
		name += "_"
	}
	root, err := c.compile(name, source.Text)
	if err != nil {
		return nil, err
	}
	types := dynamicpb.NewTypes(c.registry)
	return &parsed{
		canonical:     root.canonical,
		normalized:    sync.OnceValue(root.normalizer(types)),
		serialized:    sync.OnceValues(root.serializer()),
		file:          recordFile(root.descriptor),
		types:         types,
		wasSerialized: root.wasSerialized,
	}, nil
}

// Imports lists the files that a schema imports, without the built-in ones.
func Imports(text string) (_ []string, err error) {
	defer recoverAsError(&err)
	if len(text) > schema.MaxBytes {
		return nil, errTooLong()
	}
	file, err := decodeSerialized(text)
	if err != nil {
		return nil, err
	}
	if file == nil {
		source, err := parseText(rootName, text)
		if err != nil {
			return nil, err
		}
		file = source.FileDescriptorProto()
	}
	return slices.DeleteFunc(file.Dependency, isBuiltIn), nil
}

// recordFile looks through a file that does nothing but re-export one other.
func recordFile(file protoreflect.FileDescriptor) protoreflect.FileDescriptor {
	declarations := file.Messages().Len() + file.Enums().Len() + file.Services().Len() + file.Extensions().Len()
	if declarations == 0 && file.Imports().Len() == 1 && file.Imports().Get(0).IsPublic {
		return recordFile(file.Imports().Get(0).FileDescriptor)
	}
	return file
}

func (p *parsed) Name() string {
	switch {
	case p.file.Messages().Len() > 0:
		return string(p.file.Messages().Get(0).FullName())
	case p.file.Enums().Len() > 0:
		return string(p.file.Enums().Get(0).FullName())
	}
	return ""
}

func (p *parsed) Canonical() string  { return p.canonical }
func (p *parsed) Normalized() string { return p.normalized() }

// StandsForText implements [schema.Compiled].
func (p *parsed) StandsForText() bool { return p.wasSerialized && mapEntriesAreLast(p.file.Messages()) }

// mapEntriesAreLast reports whether no map's entry takes up an index before a nested
// message. A descriptor's indexes count the entries, and those of a text do not.
func mapEntriesAreLast(messages protoreflect.MessageDescriptors) bool {
	afterEntry := false
	for i := range messages.Len() {
		message := messages.Get(i)
		if afterEntry && !message.IsMapEntry() || !mapEntriesAreLast(message.Messages()) {
			return false
		}
		afterEntry = message.IsMapEntry()
	}
	return true
}

func (p *parsed) Format(format string) (string, error) {
	switch format {
	case "serialized":
		data, err := p.serialized()
		return base64.StdEncoding.EncodeToString(data), err
	case "ignore_extensions":
		source, err := parseText(rootName, p.canonical)
		if err != nil {
			return "", err
		}
		return printFile(source.FileDescriptorProto(), style{options: source.options, omitExtensions: true}), nil
	}
	return p.canonical, nil
}

func marshal(message proto.Message) ([]byte, error) {
	return proto.MarshalOptions{Deterministic: true, AllowPartial: true}.Marshal(message)
}

// recoverAsError stands in for protocompile's Compiler, which recovers from its stages' panics too.
// protojson also panics, if an import redefines a well-known type with other fields.
func recoverAsError(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("the Protobuf library cannot handle this schema: %v", cause)
	}
}
