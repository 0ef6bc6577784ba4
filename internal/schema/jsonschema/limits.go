package jsonschema

import (
	"fmt"
	"time"

	"github.com/klamm/klamm/internal/schema"
)

const (
	// maxNodes bounds the subschemas of a schema with its imports.
	maxNodes = 100_000
	// maxURIBytes bounds an $id once it is resolved, and a $ref.
	maxURIBytes = 2048
	// maxNumberBytes is the limit of Jackson, which Confluent's registry and serializers use.
	maxNumberBytes = 1000
	// maxPatternSize bounds the instructions of all of a schema's patterns, and maxPatternBytes the text of one.
	maxPatternSize  = 1 << 20
	maxPatternBytes = 32 << 10
	// maxRecursion bounds the subschemas that a validation or a comparison is inside of at once.
	maxRecursion = 10_000

	// A record may take baseSteps, and stepsPerByte for each of its bytes. A step is about one subschema applied to one value.
	baseSteps    = 500_000
	stepsPerByte = 64
	// patternTime bounds the time for a record's costly matches, which cannot be counted in steps.
	patternTime = time.Second

	// maxComparisonSteps bounds the time and the memory of a comparison.
	maxComparisonSteps = 5_000_000
	maxReasons         = 100
)

func tooComplex(format string, args ...any) error {
	return fmt.Errorf("%w: %s", schema.ErrTooComplex, fmt.Sprintf(format, args...))
}

func errTooLong() error {
	return tooComplex("a schema with its imports may have %d bytes", schema.MaxBytes)
}
