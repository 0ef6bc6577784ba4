package protobuf

import (
	"fmt"
	"strings"

	"google.golang.org/protobuf/types/descriptorpb"

	"github.com/klamm/klamm/internal/schema"
)

const (
	// maxNesting bounds open brackets in a text, and the parts of an option's name.
	maxNesting = 64
	// maxMessageNesting is protoc's limit.
	maxMessageNesting = 31
	// maxTokens bounds a schema with its imports. A field takes five.
	maxTokens = 500_000
	// maxNameBytes bounds a message's full name, which each of its fields repeats in memory.
	maxNameBytes = 1024
	// maxSerializedBytes bounds a descriptor, in which two bytes can declare a message.
	maxSerializedBytes = 1 << 20
	// maxVisibleFiles bounds the paths to imported files, all of which the linker may follow to find a name.
	maxVisibleFiles = 2000
	// maxLinkWork bounds those paths times a file's tokens.
	maxLinkWork = 20_000_000
	// maxPairs bounds the pairs that the libraries try, of a field or a constant with a oneof or a range.
	maxPairs = 25_000_000
	// maxRecordWork bounds the fields in a record's JSON, which lists those with default values too.
	maxRecordWork = 16 << 20
)

func tooComplex(format string, args ...any) error {
	return fmt.Errorf("%w: %s", schema.ErrTooComplex, fmt.Sprintf(format, args...))
}

func errTooLong() error {
	return tooComplex("a schema with its imports may have %d bytes", schema.MaxBytes)
}

// countTokens refuses a text that would cost the parser too much memory or stack.
func countTokens(text string) (int, error) {
	tokens, depth := 0, 0
	for i := 0; i < len(text); i++ {
		c := text[i]
		switch {
		case c <= ' ':
			continue
		case strings.HasPrefix(text[i:], "//"):
			comment, _, _ := strings.Cut(text[i:], "\n")
			i += len(comment)
		case strings.HasPrefix(text[i:], "/*"):
			comment, _, _ := strings.Cut(text[i+2:], "*/")
			i += len(comment) + len("/*/")
		case c == '"' || c == '\'':
			for i++; i < len(text) && text[i] != c && text[i] != '\n'; i++ {
				if text[i] == '\\' {
					i++
				}
			}
		case c == '{' || c == '[' || c == '<':
			depth++
		case c == '}' || c == ']' || c == '>':
			depth = max(depth-1, 0)
		case isWordByte(c):
			for i+1 < len(text) && isWordByte(text[i+1]) {
				i++
			}
		}
		if depth > maxNesting {
			return 0, tooComplex("brackets may be nested %d deep", maxNesting)
		}
		if tokens++; tokens > maxTokens {
			return 0, tooComplex("a schema may have %d tokens", maxTokens)
		}
	}
	return tokens, nil
}

func isWordByte(c byte) bool {
	return c == '_' || '0' <= c && c <= '9' || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z'
}

// checkDeclarations refuses scopes that are too deep, too large, or have too long a full name.
func checkDeclarations(file *descriptorpb.FileDescriptorProto) error {
	longest, deepest := 0, 0
	var visit func(prefix, depth int, messages []*descriptorpb.DescriptorProto, enums []*descriptorpb.EnumDescriptorProto)
	visit = func(prefix, depth int, messages []*descriptorpb.DescriptorProto, enums []*descriptorpb.EnumDescriptorProto) {
		longest, deepest = max(longest, prefix), max(deepest, depth)
		for _, message := range messages {
			visit(prefix+1+len(message.GetName()), depth+1, message.NestedType, message.EnumType)
		}
		for _, enum := range enums {
			longest = max(longest, prefix+1+len(enum.GetName()))
		}
	}
	visit(len(file.GetPackage()), 0, file.MessageType, file.EnumType)
	for _, service := range file.Service {
		longest = max(longest, len(file.GetPackage())+1+len(service.GetName()))
	}
	switch {
	case deepest > maxMessageNesting:
		return errMessageNesting()
	case longest > maxNameBytes:
		return tooComplex("a full name may have %d bytes", maxNameBytes)
	}
	return checkPairs(file)
}

func checkPairs(file *descriptorpb.FileDescriptorProto) error {
	pairs := 0
	for element := range elements(file) {
		switch e := element.(type) {
		case *descriptorpb.DescriptorProto:
			ranges := len(e.ReservedRange) + len(e.ExtensionRange)
			pairs += (len(e.Field) + ranges) * (len(e.OneofDecl) + ranges)
		case *descriptorpb.EnumDescriptorProto:
			pairs += len(e.Value) * len(e.ReservedRange)
		}
	}
	if pairs > maxPairs {
		return tooComplex("its messages have too many oneofs, optional fields or ranges")
	}
	return nil
}

func errMessageNesting() error {
	return tooComplex("messages may be nested %d deep", maxMessageNesting)
}
