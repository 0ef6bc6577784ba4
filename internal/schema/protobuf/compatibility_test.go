package protobuf

import (
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/internal/schema"
)

func errorTypes(t *testing.T, reader, writer schema.Schema) string {
	t.Helper()
	reasons, err := reader.Incompatibilities(t.Context(), writer)
	require.NoError(t, err)
	for i, reason := range reasons {
		reasons[i] = strings.Split(reason, `"`)[1]
	}
	return strings.Join(reasons, " ")
}

func TestChangesToAMessage(t *testing.T) {
	for _, c := range []struct{ writer, reader, want string }{
		{`optional int32 a = 1;`, `optional bool renamed = 1; optional string added = 2;`, ""},
		{`optional E a = 1; enum E { X = 0; }`, `optional uint64 a = 1;`, ""},
		{`optional string a = 1;`, `repeated bytes a = 1;`, ""},
		{`optional int32 a = 1;`, `optional sint32 a = 1;`, "FIELD_SCALAR_KIND_CHANGED"},
		{`repeated double a = 1;`, `optional double a = 1;`, "FIELD_NUMERIC_LABEL_CHANGED"},
		{`optional M a = 1;`, `optional bytes a = 1;`, "FIELD_KIND_CHANGED"},
		{`optional M a = 1;`, `optional N a = 1; message N {}`, "FIELD_NAMED_TYPE_CHANGED"},
		{`required int32 a = 1;`, `required int32 a = 2;`, "REQUIRED_FIELD_REMOVED REQUIRED_FIELD_ADDED"},
		{`message N {}`, ``, "MESSAGE_REMOVED"},
		{`map<int32, M> a = 1;`, `map<int64, M> b = 1;`, ""},
		{`map<int32, M> a = 1;`, `map<string, bytes> a = 1;`, "FIELD_SCALAR_KIND_CHANGED FIELD_KIND_CHANGED"},
		{`optional int32 a = 1;`, `oneof o { int32 a = 1; int32 b = 2; }`, ""},
		{`oneof o { int32 a = 1; int32 b = 2; }`, ``, ""},
		{`oneof o { int32 a = 1; int32 b = 2; }`, `oneof p { int32 a = 1; }`, "ONEOF_FIELD_REMOVED"},
		{`optional int32 a = 1; optional int32 b = 2;`, `oneof o { int32 a = 1; int32 b = 2; }`, "MULTIPLE_FIELDS_MOVED_TO_ONEOF"},
		{`oneof o { int32 a = 1; } optional int32 b = 2;`, `oneof o { int32 a = 1; int32 b = 2; }`, "FIELD_MOVED_TO_EXISTING_ONEOF"},
	} {
		assert.Equal(t, c.want, errorTypes(t, parse(t, "message M {"+c.reader+"}"), parse(t, "message M {"+c.writer+"}")), c)
	}
	assert.Equal(t, "PACKAGE_CHANGED", errorTypes(t, parse(t, "package a;"), parse(t, "package b;")))
	assert.Empty(t, errorTypes(t, parse(t, proto3+"message M { int32 b = 2; }"), parse(t, proto3+"message M { optional int32 a = 1; optional int32 b = 2; }")))
}

func TestChangeInARecursiveImportIsFound(t *testing.T) {
	with := func(kind string) schema.Schema {
		return parse(t, proto3+`import "n"; message M { N n = 4; }`, schema.Import{Name: "n", Text: proto3 + `message N { N next = 1; ` + kind + ` v = 2; }`})
	}
	reasons, err := with("float").Incompatibilities(t.Context(), with("double"))
	require.NoError(t, err)
	assert.Equal(t, []string{
		`{errorType:"FIELD_SCALAR_KIND_CHANGED", description:"At path '#/N/2', the field v is double for the writer and float for the reader"}`,
		`{errorType:"FIELD_NAMED_TYPE_CHANGED", description:"At path '#/M/4', the field n has the type N, whose two versions are incompatible"}`,
	}, reasons)
}

func TestComparisonEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	s := parse(t, samples["proto3"])
	_, err := s.Incompatibilities(ctx, s)
	assert.ErrorIs(t, err, context.Canceled)
}
