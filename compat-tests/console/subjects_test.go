package console

import (
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func (b *tab) addSubject(subject, language, text string) {
	b.t.Helper()
	b.visit("schemas")
	b.press("Add subject")
	b.put("subject", subject)
	b.put("language", language)
	b.put("schema", text)
}

func (b *tab) register(notice string) {
	b.t.Helper()
	b.until(`document.querySelector('.preview:not([aria-busy]) .good')`)
	b.submitAndSee("Register", notice)
}

func TestSubjectsOfEachLanguageAreCheckedRegisteredAndCompared(t *testing.T) {
	t.Parallel()
	b := openConsole(t, 3)
	b.visit("schemas", "There are no schemas yet")
	b.shoot("empty-schemas")
	b.addSubject("draft", "AVRO", `"string"`)
	b.sees("It is valid")
	b.press("Cancel")
	topics, err := b.admin.ListTopicsWithInternal(t.Context())
	require.NoError(t, err)
	require.False(t, topics.Has("_schemas"), "looking and checking must store nothing")

	for _, c := range []struct{ language, shared, sharedText, reference, first, broken, second, added string }{
		{
			"AVRO", "..", `{"type":"record","name":"Place","fields":[]}`, "Place",
			`{"type":"record","name":"Order","fields":[{"name":"to","type":"Place"}]}`,
			`{"type":"record","name":"Order","fields":[{"name":"to","type":"Place"},{"name":"total","type":"long"}]}`,
			`{"type":"record","name":"Order","fields":[{"name":"to","type":"Place"},{"name":"total","type":"long","default":9007199254740993}]}`,
			"9007199254740993",
		},
		{
			"PROTOBUF", "a/" + markup, `syntax = "proto3"; message Place {}`, "place.proto",
			`syntax = "proto3"; import "place.proto"; message Order { Place to = 1; }`,
			`syntax = "proto3"; import "place.proto"; message Order { int64 to = 1; }`,
			`syntax = "proto3"; import "place.proto"; message Order { Place to = 1; int64 total = 2; }`, "int64 total = 2",
		},
		{
			"JSON", "place.json", `{"type":"object"}`, "place.json",
			`{"properties":{"to":{"$ref":"place.json"}},"additionalProperties":false}`,
			`{"properties":{"to":{"$ref":"place.json"}},"required":["to"],"additionalProperties":false}`,
			`{"properties":{"to":{"$ref":"place.json"},"total":{"type":"integer"}},"additionalProperties":false}`, "total",
		},
	} {
		b.addSubject(c.shared, c.language, c.sharedText)
		b.register("It is version 1 of " + c.shared)
		b.addSubject(c.language+"-value", c.language, c.first)
		b.counts(".preview:not([aria-busy]) .critical", 1)
		b.put("references", c.reference+"="+c.shared+":1")
		b.register("It is version 1 of " + c.language)

		b.press("New version")
		b.put("schema", c.broken)
		b.sees("It breaks the level BACKWARD, against version 1")
		b.seesNo("errorType")
		b.counts("dialog [type=submit]:disabled", 1)
		b.shoot("form-schema-" + c.language)
		b.put("schema", c.second)
		b.register("It is version 2 of " + c.language)
		b.sees(c.added, "2 versions")
		b.shoot("subject-" + c.language)

		b.evaluate(`{ const e = document.querySelector('[name=from]'); e.value = '1'; e.onchange(); '' }`)
		b.reload()
		b.until(`[...document.querySelectorAll('.added')].some((line) => line.textContent.includes('` + c.added + `'))`)
		// Each new width draws the page again, and the keyboard must stay where it is.
		b.evaluate(`window.focused = document.querySelector('.reference a'), ''`)
		b.shoot("subject-diff-" + c.language)
		b.until(`performance.getEntriesByType('resource').filter((e) => e.name.includes('/diff')).length > 1`)
		require.Equal(t, "true", b.evaluate(`new Promise((done) => setTimeout(() => done(String(focused.isConnected)), 100))`))
		b.press(c.shared + ", version 1")
		b.sees("1 version")
		b.counts("main pre", 1)
		b.counts("main img, main b", 0)
	}
	b.visit("schemas", "6 subjects", "JSON Schema")
	b.shoot("schemas")
}

func TestARecordIsProducedAndEditedThroughItsSchemaUnderACLs(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, secured)
	c.createTopic("orders", 1)
	c.allow(kmsg.ACLResourceTypeTopic, "orders", kmsg.ACLOperationRead, kmsg.ACLOperationWrite)
	b := c.open(1, "visitor")
	b.addSubject("others-value", "AVRO", `"string"`)
	b.sees("User:visitor may not")
	b.put("subject", "orders-key")
	b.register("with the id 1")
	b.addSubject("orders-value", "AVRO", `{"type":"record","name":"Order","fields":[{"name":"total","type":"long"}]}`)
	b.register("with the id 2")

	b.visit("topics/orders")
	b.press("Produce")
	b.put("keyForm", "schema")
	b.put("key", `"k"`)
	b.put("valueForm", "schema")
	b.put("value", `{"total":"many"}`)
	b.press("Produce")
	b.sees("the value does not fit orders-value:1")
	b.shoot("form-produce-schema")
	b.put("value", `{"total":7}`)
	b.submitAndSee("Produce", "at offset 0")

	b.sendAgain("orders", 0)
	require.Equal(t, `{"total":7}`, b.evaluate(`document.querySelector('dialog [name=value]').value`))
	b.put("value", `{"total":8}`)
	b.submitAndSee("Send", "at offset 1")
	for i, stored := range b.storedIn("orders", 2) {
		require.Equal(t, "\x00\x00\x00\x00\x01\x02k", string(stored.Key))
		require.Equal(t, []byte{0, 0, 0, 0, 2, byte(14 + 2*i)}, stored.Value)
	}
}
