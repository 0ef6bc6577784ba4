package serde

import "github.com/klamm/klamm/internal/schema"

// Prefix returns the bytes that hold the id, in the data or in its header. With
// Protobuf as the language, they include the message indexes.
func (f Framed) Prefix(language schema.Type) []byte {
	rest := f.rest
	if language == schema.Protobuf {
		_, rest, _ = readIndexes(rest) // damaged indexes take up all the rest
	}
	return f.opening[:len(f.opening)-len(rest)]
}

// RecordName returns the name that serializers put in a subject under the strategies
// that go by a record's name, or nothing. of is the schema that the id names.
func (f Framed) RecordName(language schema.Type, of schema.Schema) string {
	file, hasMessages := of.(interface{ MessageName(indexes []int) string })
	if !hasMessages {
		return of.Name()
	}
	_, message, err := f.Payload(language)
	if err != nil {
		return ""
	}
	return file.MessageName(message)
}
