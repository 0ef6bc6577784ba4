// Package schema says what the registry, the broker and the command line need of
// a schema, whatever its language. The packages below it hold one language each,
// and package serde joins them to Kafka's records.
//
// Nothing here reads a file or a URL: a schema sees only the imports that it is given.
package schema

import (
	"context"
	"errors"
)

// Type names a schema language, as Confluent's registry does.
type Type string

// The schema languages.
const (
	Avro     Type = "AVRO"
	Protobuf Type = "PROTOBUF"
	JSON     Type = "JSON"
)

const (
	// MaxBytes bounds the text of a schema together with its imports.
	MaxBytes = 8 << 20
	// MaxDepth bounds the nesting in a schema's text, and in a record.
	MaxDepth = 200
)

// ErrTooComplex is wrapped by the error for a schema, a record or a comparison that is past a limit.
var ErrTooComplex = errors.New("too large or too deeply nested")

// Source is the text of a schema, with everything that it refers to.
type Source struct {
	Text string
	// Imports holds the direct and the indirect ones, each once, and each after its own imports.
	Imports []Import
	// Registered says that a registry has already accepted the text, so it is spared
	// the checks that older registries did not make, such as that of Avro's defaults.
	Registered bool
}

// Size is the number of bytes in the text and its imports.
func (s Source) Size() int {
	size := len(s.Text)
	for _, imported := range s.Imports {
		size += len(imported.Text)
	}
	return size
}

// Import is a schema that another refers to.
type Import struct {
	// Name is what the referring schema calls it: an Avro type, a Protobuf file or a JSON Schema's $ref.
	Name string
	Text string
}

// Schema is a parsed and valid schema. It is immutable, so its methods may be
// called from any goroutine.
type Schema interface {
	// Name is the full name of the record, the first message or the title, or empty.
	Name() string
	// Canonical is the text that the registry stores and compares. Parsing it gives the same text again.
	Canonical() string
	// Normalized is the same for any two schemas that differ only in ways that mean nothing, such as the order of properties.
	Normalized() string
	// Format is the text for the REST API's format parameter. A format that the language lacks gives Canonical.
	Format(format string) (string, error)

	// Incompatibilities gives the reasons why this schema cannot read all that
	// writer, which is of the same language, can write. It stops when ctx ends.
	Incompatibilities(ctx context.Context, writer Schema) ([]string, error)

	// Decode turns a payload into JSON. Message is Protobuf's message indexes, and nil elsewhere.
	Decode(payload []byte, message []int) ([]byte, error)
	// Check fails where Decode would, without building the JSON.
	Check(payload []byte, message []int) error
	// Encode is the reverse of Decode. Its error names the field that does not fit.
	Encode(json []byte, message []int) ([]byte, error)
}

// Compiled is a [Schema] of a language whose serializers may send a compiler's output in place of the text.
type Compiled interface {
	// StandsForText reports whether it came in that form, and its records mean
	// the same under any text that has the same [Schema.Normalized].
	StandsForText() bool
}

// Expanding is a [Schema] that can take far more memory than its text suggests.
type Expanding interface {
	// Expansion is the number of bytes of ordinary text that would take the additional memory.
	Expansion() int
}
