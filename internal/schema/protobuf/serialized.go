package protobuf

import (
	"encoding/base64"
	"fmt"
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/klamm/klamm/internal/schema"
)

// decodeSerialized gives nil for a text that is not base64. No declaration is, as each has a semicolon or braces.
func decodeSerialized(text string) (*descriptorpb.FileDescriptorProto, error) {
	data, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(strings.TrimSpace(text), "="))
	if isText := err != nil || len(data) == 0; isText {
		return nil, nil
	}
	if len(data) > maxSerializedBytes {
		return nil, tooComplex("a serialized schema may have %d bytes", maxSerializedBytes)
	}
	file := &descriptorpb.FileDescriptorProto{}
	if err := (proto.UnmarshalOptions{RecursionLimit: schema.MaxDepth}).Unmarshal(data, file); err != nil {
		return nil, fmt.Errorf("neither Protobuf text nor a FileDescriptorProto in base64: %w", libraryError(err))
	}
	file.SourceCodeInfo = nil
	return file, checkDeclarations(file)
}

// printSerialized turns a descriptor into the text that Confluent's Java serializer would send for it.
func (c *compiler) printSerialized(name string, file *descriptorpb.FileDescriptorProto) (string, error) {
	file.Name = &name
	imports, err := c.loadImports(file.Dependency)
	if err != nil {
		return "", err
	}
	// This validates the descriptor, so that the printer can trust it. Names are resolved when the text is compiled.
	descriptor, err := protodesc.FileOptions{AllowUnresolvable: true}.New(file, c.registry)
	if err != nil {
		return "", libraryError(err)
	}
	// Custom options may be declared by the file itself, or by any that it can see.
	visible := &protoregistry.Files{}
	if err := visible.RegisterFile(descriptor); err != nil {
		return "", libraryError(err)
	}
	if err := imports.registerVisible(visible); err != nil {
		return "", libraryError(err)
	}
	return printFile(file, style{options: optionReader{types: dynamicpb.NewTypes(visible)}.options, spellOutMaps: true}), nil
}
