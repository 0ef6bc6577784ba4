package protobuf

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/klamm/klamm/internal/schema"
)

const proto3 = `syntax = "proto3"; `

func parse(t testing.TB, text string, imports ...schema.Import) schema.Schema {
	t.Helper()
	parsed, err := Parse(schema.Source{Text: text, Imports: imports})
	require.NoError(t, err, text)
	return parsed
}

func format(t testing.TB, s schema.Schema, name string) string {
	t.Helper()
	text, err := s.Format(name)
	require.NoError(t, err)
	return text
}

var samples = map[string]string{
	"proto3": proto3 + `package shop; import "google/type/money.proto"; import "confluent/meta.proto";
		option go_package = "shop/v1";
		enum State { NEW = 0; PAID = 2; VOID = -1; reserved 9 to max; }
		// An order.
		message Order {
			oneof payer { string card = 7; Order parent = 3; }
			map<string, Line> lines = 2;
			optional google.type.Money total = 1 [json_name = "sum", deprecated = true];
			string email = 4 [(confluent.field_meta) = { tags: ["PII"] params: [{key: "a" value: 'it\'s\n'}, {key: "b" value: ""}] }];
			message Line { State state = 1; }
			reserved 10, 12 to 14; reserved "old";
		}
		service Till { rpc Pay(stream Order) returns (Order) { option deprecated = true; } }`,
	"proto2": `import "google/protobuf/descriptor.proto";
		message Range { optional double low = 1; optional bytes mask = 2; repeated int32 steps = 3; }
		extend google.protobuf.FieldOptions { optional Range range = 5000; repeated string note = 5001; }
		message Reading {
			required float level = 1 [default = -inf, (range).low = -1.5e3, (range).mask = "\xff\0", (note) = "b", (note) = "a"];
			optional bytes raw = 2 [default = "\001\"é"];
			repeated group Sample = 3 { optional sint32 at = 1 [default = -0x10]; }
			extensions 100 to max;
			enum Unit { METRE = 5; FOOT = 1; }
		}
		extend Reading { optional Reading.Unit unit = 100; }`,
	"editions": `edition = "2023"; option features.field_presence = IMPLICIT;
		message Tree { reserved gone; Tree left = 1 [features.message_encoding = DELIMITED];
			int32 size = 2 [features.field_presence = LEGACY_REQUIRED]; map<int32, string> names = 3; }`,
}

func TestCanonicalLayout(t *testing.T) {
	assert.Equal(t, `syntax = "proto3";
package shop;

import "google/type/money.proto";
import "confluent/meta.proto";

option go_package = "shop/v1";

message Order {
  reserved 10;
  reserved 12 to 14;
  reserved "old";

  map<string, Line> lines = 2;
  optional google.type.Money total = 1 [
    deprecated = true,
    json_name = "sum"
  ];
  string email = 4 [(confluent.field_meta) = {
    tags: [
      "PII"
    ],
    params: {
      key: "a",
      value: "it\'s\n"
    },
    params: {
      key: "b",
      value: ""
    }
  }];

  oneof payer {
    string card = 7;
    Order parent = 3;
  }

  message Line {
    State state = 1;
  }
}
enum State {
  reserved 9 to max;
  NEW = 0;
  PAID = 2;
  VOID = -1;
}

service Till {
  rpc Pay (stream Order) returns (Order) {
    option deprecated = true;
  };
}
`, parse(t, samples["proto3"]).Canonical())
}

func TestEveryFormIsTheSameSchema(t *testing.T) {
	for name, text := range samples {
		t.Run(name, func(t *testing.T) {
			original := parse(t, text)
			assert.Equal(t, original.Canonical(), parse(t, "\ufeff"+strings.ReplaceAll(text, "\n", "\r\n")).Canonical())
			for _, form := range []string{original.Canonical(), original.Normalized(), format(t, original, "serialized")} {
				again := parse(t, form)
				assert.Equal(t, original.Normalized(), again.Normalized())
				assert.Equal(t, again.Canonical(), parse(t, again.Canonical()).Canonical())
			}
			asJavaSendsIt := parse(t, format(t, original, "serialized")).Canonical()
			assert.Equal(t, asJavaSendsIt, parse(t, format(t, parse(t, asJavaSendsIt), "serialized")).Canonical())
		})
	}
}

func TestCustomOptionsSurviveSerialization(t *testing.T) {
	text := parse(t, format(t, parse(t, samples["proto2"]), "serialized")).Canonical()
	for _, part := range []string{"low: -1500", `mask: "\377\000"`, "(note) = \"b\",\n    (note) = \"a\"", "default = -inf", "default = -16"} {
		assert.Contains(t, text, part)
	}
}

func TestGeneratedDescriptorIsAccepted(t *testing.T) {
	data, err := proto.Marshal(protodesc.ToFileDescriptorProto(structpb.File_google_protobuf_struct_proto))
	require.NoError(t, err)
	serialized := base64.StdEncoding.EncodeToString(data)
	assert.Contains(t, parse(t, serialized+"\n").Canonical(), "repeated .google.protobuf.Struct.FieldsEntry fields = 1")
	assert.Contains(t, parse(t, serialized).Normalized(), "map<string, .google.protobuf.Value> fields = 1;")

	importer := parse(t, proto3+`import "s.proto"; message M { google.protobuf.Struct s = 1; }`, schema.Import{Name: "s.proto", Text: serialized})
	assert.JSONEq(t, `{"s":{"a":[1]}}`, roundTrip(t, importer, `{"s":{"a":[1]}}`))
}

func TestNormalizingKeepsMeaning(t *testing.T) {
	normalized := func(text string) string { return parse(t, text).Normalized() }
	assert.Equal(t,
		normalized(`syntax = "proto2"; package p; message A { optional A b = 2 [json_name = "b"]; optional int32 a = 1 [default = 0x10]; }`),
		normalized(`package p; message A { optional int32 a = 1 [default = 16]; optional .p.A b = 2; }`))
	assert.NotEqual(t, normalized(`message A {} message B {}`), normalized(`message B {} message A {}`), "message indexes")
	assert.NotEqual(t, normalized(`enum E { A = 1; B = 2; }`), normalized(`enum E { B = 2; A = 1; }`), "the default")
}

func TestConfluentsDialect(t *testing.T) {
	for text, kept := range map[string]string{
		`import "absent.proto"; message M { option (absent.rule) = { a: 1 }; }`:                                              "option (absent.rule) = {\n    a: 1",
		`import "google/type/date.proto"; import "google/type/date.proto"; message M {}`:                                     "\n\nimport \"google/type/date.proto\";\n\n",
		`enum E { LOW = -1; NONE = 0; }`:                                                                                     "NONE = 0;\n  LOW = -1;",
		`message M { string s = 1 [(confluent.field_meta).tags = ["a,b", "c"]]; }`:                                           "tags: [\n      \"a,b\",\n      \"c\"",
		`message M { option (confluent.message_meta).tags = ["a", "b"]; string s = 1; }`:                                     "tags: [\n      \"a\",\n      \"b\"",
		`message M { repeated AEntry a = 1; message AEntry { option map_entry = true; ` + `string key = 1; M value = 2; } }`: "map<string, .M> a = 1;",
	} {
		assert.Contains(t, parse(t, parse(t, proto3+text).Canonical()).Normalized(), kept)
	}
}

func TestRegisteredSchemaMayHaveAnOptionThatProtobufLacks(t *testing.T) {
	source := schema.Source{Text: `option java_pakage = "a"; message M { optional int32 n = 1 [default = 3]; }`}
	_, err := Parse(source)
	require.ErrorContains(t, err, "java_pakage")
	source.Registered = true
	s, err := Parse(source)
	require.NoError(t, err)
	assert.Contains(t, s.Normalized(), `option java_pakage = "a";`)
}

func TestIgnoreExtensions(t *testing.T) {
	text := format(t, parse(t, samples["proto2"]), "ignore_extensions")
	assert.NotRegexp(t, `extend|extensions|\(range\)`, text)
	assert.Contains(t, text, "[default = -inf]")
	assert.Contains(t, format(t, parse(t, samples["proto3"]), "ignore_extensions"), "confluent.field_meta")
}

func TestBuiltInImports(t *testing.T) {
	text := proto3
	for directory, names := range map[string]string{
		"confluent":       "meta type/decimal type/variant types/decimal types/variant",
		"google/protobuf": "any api descriptor duration empty field_mask source_context struct timestamp type wrappers",
		"google/type": "calendar_period color date datetime dayofweek decimal expr fraction interval latlng " +
			"localized_text money month phone_number postal_address quaternion timeofday",
	} {
		for name := range strings.FieldsSeq(names) {
			text += fmt.Sprintf(`import "%s/%s.proto";`, directory, name)
		}
	}
	text += `import "mine.proto"; message M { google.type.Date d = 1; google.type.Month m = 2; }`
	for _, form := range []string{text, format(t, parse(t, text, schema.Import{Name: "mine.proto", Text: proto3}), "serialized")} {
		imports, err := Imports(form)
		require.NoError(t, err)
		assert.Equal(t, []string{"mine.proto"}, imports)
	}
	assert.JSONEq(t, `{"m":"DECEMBER"}`, roundTrip(t, parse(t, text), `{"m":12}`))

	replaced := parse(t, text,
		schema.Import{Name: "google/type/date.proto", Text: proto3 + `package google.type; message Date { string iso = 1; }`},
		schema.Import{Name: "google/protobuf/source_context.proto", Text: proto3 + `package google.protobuf; message SourceContext {}`})
	assert.Contains(t, roundTrip(t, replaced, `{"d":{"iso":"2020"}}`), `"iso":"2020"`)
}

func TestName(t *testing.T) {
	assert.Equal(t, "shop.Order", parse(t, samples["proto3"]).Name())
	assert.Equal(t, "shop.Order", parse(t, proto3+`import public "o";`, schema.Import{Name: "o", Text: samples["proto3"]}).Name())
	assert.Equal(t, "E", parse(t, `enum E { A = 1; }`).Name())
}

func TestInvalidSchemaIsExplained(t *testing.T) {
	outOfRange, err := proto.Marshal(&descriptorpb.FileDescriptorProto{PublicDependency: []int32{3}})
	require.NoError(t, err)
	for text, cause := range map[string]string{
		"message {": "1:9: syntax error",
		"nonsense":  "neither Protobuf text nor",
		proto3 + `import "a.proto"; message M { A a = 1; }`: `no reference is given for the import "a.proto"`,
		proto3 + `message M { int32 a = 1; int32 b = 1; }`:  "same tag 1",
		base64.StdEncoding.EncodeToString(outOfRange):       "public import index",
	} {
		_, err := Parse(schema.Source{Text: text})
		assert.ErrorContains(t, err, cause)
	}
}

func TestSchemaPastALimitIsRefused(t *testing.T) {
	var diamonds, chain []schema.Import
	for i := range 40 {
		both := fmt.Sprintf(`import public "a%d"; import public "b%[1]d";`, i+1)
		diamonds = append(diamonds, schema.Import{Name: fmt.Sprint("a", i), Text: both}, schema.Import{Name: fmt.Sprint("b", i), Text: both})
	}
	for i := range 300 {
		chain = append(chain, schema.Import{Name: fmt.Sprint("a", i), Text: fmt.Sprintf(`import "a%d";`, i+1)})
	}
	var oneofs strings.Builder
	for i := 1; i < 6000; i++ {
		fmt.Fprintf(&oneofs, "optional M f%d = %[1]d;", i)
	}
	for name, source := range map[string]schema.Source{
		"oneofs":      {Text: proto3 + "message M {" + oneofs.String() + "}"},
		"bytes":       {Text: strings.Repeat(" ", schema.MaxBytes+1)},
		"tokens":      {Text: strings.Repeat(";", maxTokens+1)},
		"messages":    {Text: strings.Repeat("message M {", 40) + strings.Repeat("}", 40)},
		"literal":     {Text: "option (a) = " + strings.Repeat(`{ s: "}" /* } */ a `, 1000)},
		"option name": {Text: "option (a)" + strings.Repeat(".a", 1000) + " = 1;"},
		"name":        {Text: "message " + strings.Repeat("M", 2000) + " {}"},
		"serialized":  {Text: strings.Repeat("IgAiACIA", 200_000)},
		"cycle":       {Text: `import "a";`, Imports: []schema.Import{{Name: "a", Text: `import "b";`}, {Name: "b", Text: `import "a";`}}},
		"diamonds":    {Text: `import "a0";`, Imports: diamonds},
		"chain":       {Text: `import "a0";`, Imports: chain},
	} {
		_, err := Parse(source)
		assert.ErrorIs(t, err, schema.ErrTooComplex, name)
	}
}

func FuzzParse(f *testing.F) {
	for _, name := range []string{"proto2", "proto3", "editions"} {
		f.Add([]byte(samples[name]))
		serialized, err := base64.StdEncoding.DecodeString(format(f, parse(f, samples[name]), "serialized"))
		require.NoError(f, err)
		f.Add(serialized)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, text := range []string{string(data), base64.StdEncoding.EncodeToString(data)} {
			parsed, err := Parse(schema.Source{Text: text})
			if err != nil {
				continue
			}
			again := parse(t, parsed.Canonical())
			require.Equal(t, parsed.Canonical(), again.Canonical())
			require.Equal(t, parsed.Normalized(), parse(t, parsed.Normalized()).Normalized())
			format(t, parsed, "serialized")
			require.Empty(t, errorTypes(t, parsed, again))
		}
	})
}

func TestOptionIsFoundThoughThePackageShadowsItsName(t *testing.T) {
	s := parse(t, proto3+`package io.confluent.demo; import "confluent/meta.proto";
		message M { string a = 1 [(confluent.field_meta).tags = "PII"]; }`)
	assert.Contains(t, s.Canonical(), `[(confluent.field_meta).tags = "PII"]`)
	again := parse(t, format(t, s, "serialized"))
	assert.Contains(t, again.Canonical(), `"PII"`)
	assert.Equal(t, s.Normalized(), again.Normalized())
}
