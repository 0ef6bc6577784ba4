// Package serde joins schemas to Kafka's records, in the wire format of Confluent's
// serializers: a key or a value names its schema in a prefix, or in a header of its record.
package serde

import (
	"fmt"

	"github.com/klamm/klamm/internal/schema"
	"github.com/klamm/klamm/internal/schema/avro"
	"github.com/klamm/klamm/internal/schema/jsonschema"
	"github.com/klamm/klamm/internal/schema/protobuf"
)

// Parse reads a schema of any language.
func Parse(language schema.Type, source schema.Source) (schema.Schema, error) {
	switch language {
	case schema.Avro:
		return avro.Parse(source)
	case schema.Protobuf:
		return protobuf.Parse(source)
	case schema.JSON:
		return jsonschema.Parse(source)
	}
	return nil, fmt.Errorf("%.50q is not a type of schema; use AVRO, PROTOBUF or JSON", language)
}
