package catalog

import (
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/internal/schema"
	"github.com/klamm/klamm/internal/schema/serde"
)

func typed(language schema.Type, change Change) Change {
	change.Submission.Type = language
	return change
}

func normalizing(change Change) Change {
	change.Submission.Normalize = true
	return change
}

// lookUp returns the id of what a change would register, or else the error's code.
func (r *registry) lookUp(change Change) int {
	r.t.Helper()
	v, err := r.LookUp(r.t.Context(), change.Subject, change.Submission, false, Everything)
	if err == nil {
		return int(v.ID)
	}
	var refusal *Error
	require.ErrorAs(r.t, err, &refusal)
	return int(refusal.Code)
}

func (r *registry) mirror(subject string, id int32, content Schema) {
	r.append(record(versionKey(subject, 1), schemaValue{Subject: subject, Version: 1, ID: id, Schema: content}))
}

func TestSchemasOfALaxerRegistryStayInUse(t *testing.T) {
	lax := `{"type":"record","name":"R","fields":[{"name":"a","type":"int","default":null}]}`
	r := newRegistry(t)
	r.mirror("old", 7, Schema{Text: lax})
	_, err := r.Parse(r.exactly("old", 1))
	require.NoError(t, err)
	require.Equal(t, 7, r.lookUp(register("old", " "+lax)))
	require.EqualValues(t, 7, r.do(register("old", lax)).ID)
	require.EqualValues(t, 2, r.do(register("old", avro("R", "a"))).Version)

	r.refuses(InvalidSchema, register("new", lax))
	_, err = r.Check(t.Context(), "new", 0, Submission{Schema: Schema{Text: lax}}, Everything)
	require.ErrorContains(t, err, "default")
	r.do(setMode("imported", Import), importing("imported", lax, 9, 1))
	r.do(configure("new", `{"validateNewSchemas": false}`), register("new", lax))
	r.refuses(InvalidSchema, register("new", "{"))
}

func TestTextThatCannotBeParsedIsFoundAsItIs(t *testing.T) {
	const text = "syntax = \"proto3\";\n\nmessage M {\n  Missing m = 1;\n}\n"
	r := newRegistry(t)
	r.mirror("s", 7, Schema{Type: schema.Protobuf, Text: text})
	require.Equal(t, 7, r.lookUp(typed(schema.Protobuf, register("s", text))))
	require.EqualValues(t, 7, r.do(typed(schema.Protobuf, register("s", text))).ID)
	require.EqualValues(t, InvalidSchema, r.lookUp(typed(schema.Protobuf, register("s", text+"}"))))
	r.refuses(InvalidSchema, typed(schema.Protobuf, register("other", text)))
}

func TestAvroPropertiesMatchInAnyOrder(t *testing.T) {
	r := newRegistry(t)
	r.do(register("s", `{"type":"bytes","logicalType":"decimal","precision":9,"scale":2}`))
	reordered := register("s", `{"type":"bytes","scale":2,"precision":9,"logicalType":"decimal"}`)
	require.Equal(t, 1, r.lookUp(reordered))
	require.EqualValues(t, 1, r.do(reordered).Version)
	require.EqualValues(t, SchemaNotFound, r.lookUp(register("s", `{"type":"bytes","scale":3,"precision":9,"logicalType":"decimal"}`)))
}

func TestNormalizingSortsReferences(t *testing.T) {
	a, b := Reference{"a.json", "a", 1}, Reference{"b.json", "b", 1}
	const text = `{"anyOf":[{"$ref":"a.json"},{"$ref":"b.json"}]}`
	r := newRegistry(t)
	r.do(typed(schema.JSON, register("a", `{"type":"string"}`)), typed(schema.JSON, register("b", `{"type":"null"}`)))
	result := r.do(normalizing(typed(schema.JSON, register("s", text, b, a, a))))
	require.Equal(t, []Reference{a, b}, result.Schema.References)
	require.Equal(t, result.ID, r.do(normalizing(typed(schema.JSON, register("t", text, a, b)))).ID)
}

func TestNormalizedLookupFindsWhatWasNotNormalized(t *testing.T) {
	r := newRegistry(t)
	r.do(typed(schema.JSON, register("s", `{"type":"string","minLength":1}`)))
	reordered := typed(schema.JSON, register("s", `{"minLength":1,"type":"string"}`))
	require.EqualValues(t, SchemaNotFound, r.lookUp(reordered))
	require.Equal(t, 1, r.lookUp(normalizing(reordered)))
}

func TestDescriptorFindsTheTextThatItWasCompiledFrom(t *testing.T) {
	descriptor := func(text string) Change {
		parsed, err := serde.Parse(schema.Protobuf, schema.Source{Text: text})
		require.NoError(t, err)
		serialized, err := parsed.Format("serialized")
		require.NoError(t, err)
		return typed(schema.Protobuf, register("s", serialized))
	}
	const head = `syntax = "proto3"; package p; message M { N n = 1; `
	const nested, entry = `message N {} `, `repeated TagsEntry tags = 2; message TagsEntry { option map_entry = true; string key = 1; string value = 2; } `
	const text = head + nested + `map<string, string> tags = 2; }`
	r := newRegistry(t)
	r.do(typed(schema.Protobuf, register("s", text)))
	require.Equal(t, 1, r.lookUp(descriptor(text)))
	require.EqualValues(t, SchemaNotFound, r.lookUp(descriptor(head+entry+nested+"}")), "its records would give N another index")
}

func TestReasonsEndAsConfluentsDo(t *testing.T) {
	r := newRegistry(t)
	r.do(register("s", `"int"`))
	reasons, err := r.Check(t.Context(), "s", 0, Submission{Schema: Schema{Text: `"string"`}}, Everything)
	require.NoError(t, err)
	require.Equal(t, []string{"{oldSchemaVersion: 1}", `{oldSchema: '"int"'}`, "{validateFields: 'false', compatibility: 'BACKWARD'}"}, reasons[1:])
}

func TestShortTextWithLargePatternsCountsInTheCache(t *testing.T) {
	r := newRegistry(t)
	r.mirror("s", 1, Schema{Type: schema.JSON, Text: fmt.Sprintf(`{"pattern":%q}`, strings.Repeat("a{1000}", 50))})
	_, err := r.Parse(r.exactly("s", 1))
	require.NoError(t, err)
	require.Greater(t, r.parser.bytes, 50_000)
}

func TestFewLargeSchemasAreParsedAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var begun atomic.Int32
		proceed := make(chan struct{})
		s := New(func(schema.Type, schema.Source) (schema.Schema, error) {
			begun.Add(1)
			<-proceed
			return nil, schema.ErrTooComplex
		})
		var checks sync.WaitGroup
		for _, size := range []int{1 << 20, 1 << 20, 1 << 20, 1 << 20, 1} {
			checks.Go(func() {
				_, _ = s.Check(t.Context(), "s", 0, Submission{Schema: Schema{Text: strings.Repeat("x", size)}}, Everything)
			})
		}
		synctest.Wait()
		defer checks.Wait()
		defer close(proceed)
		require.EqualValues(t, maxLargeParses+1, begun.Load())
	})
}
