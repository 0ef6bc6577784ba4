package main

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// at adds the registry to a line of produce or consume.
func (w workspace) at(line string) string { return line + " --registry " + w.http + "/registry" }

func (w workspace) add(subject, file, text string) {
	w.t.Helper()
	w.write(file, text)
	w.schemas("add " + subject + " @" + file)
}

func TestWhatIsDecodedCanBeProducedAgain(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	w.add("k", "key.json", `{"type":"object","required":["a"]}`)
	w.add("t-value", "order.avsc", avroRecord("Order", idField))
	w.add("t-value", "order.avsc", avroRecord("Order", idField, noteField))
	w.add("text", "text.avsc", `["null","string"]`)
	w.write("money.proto", `syntax="proto3"; package shop; message Money { int32 cents = 1; }`)
	w.add("p", "p.proto", `syntax="proto3"; package shop; import "money.proto"; message A {} message B { message C { Money m = 1; } }`)

	lines := `{"a":":"}:{"id":9007199254740993}` + "\n" + `{"a":1}:` + "\n" + `:{"id":2}` + "\n"
	w.pipe(lines, w.at("produce t -K : --key-schema k --schema t-value:1 --tombstones"))
	require.Equal(t, lines, w.run(w.at(`consume t -e --decode -f %k:%v\n`)))
	w.pipe("\ufeff{\"id\":3}\r\n\r\n", w.at("produce t --schema t-value"))
	w.pipe("null\n\"\\u001b\"\n", w.at("produce t --schema text -k plain"))
	w.pipe(`{"m":{"cents":5}}`, w.at("produce t --schema p --message B.C"))
	w.pipe(`{"value":{}}`+"\n"+`{"key":"gone"}`, w.at("produce t --json --schema p"))
	w.pipe("no id\n\xff\n", "produce t")

	dump := w.run(w.at("consume t -e --decode --json"))
	for _, want := range []string{
		`"value":{"id":9007199254740993},"keySchema":{"subject":"k","version":1,"id":1},"valueSchema":{"subject":"t-value","version":1,"id":2}`,
		`"value":{"id":3,"note":null},"valueSchema":{"subject":"t-value","version":2,"id":3}`,
		`"value":{"m":{"cents":5}},"valueSchema":{"subject":"p","version":1,"id":6,"message":"shop.B.C"}`,
		`"key":"gone","value":null,"headers"`, `"value":"no id","headers"`,
	} {
		require.Contains(t, dump, want)
	}
	w.schemas("delete t-value:1")
	w.pipe(dump, w.at("produce copy --json"))
	require.Equal(t, w.run(`consume t -e -f %k{hex}/%v{hex}\n`), w.run(`consume copy -e -f %k{hex}/%v{hex}\n`))
	require.Equal(t, dump, strings.ReplaceAll(w.run(w.at("consume copy -e --decode --json")), `"copy"`, `"t"`))
}

func TestALineThatDoesNotFitIsNamed(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	w.add("s", "order.avsc", avroRecord("Order", idField))
	w.fails("{\"id\":1}\n\n{\"id\":2}\n{\"id\":\"x\"}\n{\"id\":4}\n", w.at("produce t --schema s"), "line 4 has a value that does not fit s:1", "field id", "the 2 records before that line were sent")
	w.fails("{\n\"id\":1}", w.at("produce t --schema s"), "line 1 has a value that is not JSON", "--whole")
	w.fails("{\x00}\x00\n\x00", w.at("produce t --schema s"), "line 1 has NUL bytes, as UTF-16")
	w.fails("\"caf\xe9\"", w.at("produce t --schema s"), "line 1 has a value that is not UTF-8")
	w.fails("k:\n", w.at("produce t --schema s -K :"), "line 1 has no value", "--tombstones", "nothing was sent")
	w.fails(`{"valueBase64":"/w=="}`, w.at("produce t --schema s --json"), "is bytes")
	w.fails("{}", w.at("produce t --schema s:2"), "--schema s:2", "not found")
	w.fails("{}", w.at("produce t --schema s --message M"), "no Protobuf messages")
	w.fails("{}", w.at("produce t --key-schema s"), "needs keys")
	require.Equal(t, "{\"id\":1}\n{\"id\":2}\n", w.run(w.at("consume t -e --decode")))
}

func TestAnIDIsFoundInAHeaderAndInItsContext(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	w.add("other", "a.avsc", `"string"`)
	w.add(":.eu:t-value", "b.avsc", `"int"`)
	w.pipe("1", w.at("produce t --schema :.eu:t-value:1"))
	var shown struct{ GUID string }
	require.NoError(t, json.Unmarshal([]byte(w.schemas("show :.eu:t-value --json")), &shown))
	guid, err := hex.DecodeString("01" + strings.ReplaceAll(shown.GUID, "-", ""))
	require.NoError(t, err)
	w.pipe(fmt.Sprintf(`{"value":"\u0004","headers":[{"key":"__value_schema_id","valueBase64":%q}]}`, base64.StdEncoding.EncodeToString(guid)), "produce t --json")
	require.Equal(t, "1\n2\n", w.run(w.at("consume t -e --decode")))

	// The header is not copied, since it would hide the new prefix.
	w.pipe(w.run(w.at("consume t -e --decode --json")), w.at("produce t --json"))
	require.Equal(t, "1\n2\n1\n2\n", w.run(w.at("consume t -e --decode")))
}

func TestWhatDoesNotDecodeIsKeptAndSaysWhy(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	w.add("s", "a.avsc", `"string"`)
	w.pipe("\x00\x00\x00\x00\x01\x08ab\n\x00\x00\x00\x00\x09x\n\x00\x00\x00\x00\x00\x00\x00\x07\n", "produce t")
	var out, notes strings.Builder
	err := executeWith(t.Context(), nil, &out, &notes, strings.Fields(w.at("consume t -e --decode -b "+w.address))...)
	require.ErrorContains(t, err, "2 of the keys and values did not decode")
	require.Equal(t, w.run("consume t -e"), out.String())
	require.Regexp(t, "offset 0 of t:0 .*ends too soon for a length of 4\n.*offset 1 of t:0 .*no schema with the id 9\n$", notes.String())
	require.Equal(t, out.String(), w.run(w.at("consume t -e --decode=key")))

	dump, err := w.try("", w.at("consume t -e --decode --json"))
	require.Error(t, err)
	require.Equal(t, 2, strings.Count(dump, `"valueError":`))
	require.NotContains(t, dump, "valueSchema")
	w.pipe(dump, "produce copy --json")
	require.Equal(t, w.placed("t"), w.placed("copy"))

	printed, err := w.try("", "consume t -e --decode --registry "+w.http)
	require.ErrorContains(t, err, "not as a schema registry does")
	require.Empty(t, printed)
}

func TestARegistryThatFailsStopsConsumeAndLosesNoRecord(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	failing := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/schemas/types" {
			http.Error(w, `{"error_code":50001,"message":"out of order"}`, http.StatusInternalServerError)
			return
		}
		fmt.Fprint(w, "[]")
	}))
	defer failing.Close()
	const framed = "\x00\x00\x00\x00\x01x\n"
	s.pipe("before\n"+framed, "produce t")
	printed, err := s.try("", "consume t -e -g g --decode --registry "+failing.URL)
	require.ErrorContains(t, err, "stopped at offset 1 of t:0: out of order")
	require.Equal(t, "before\n", printed)
	require.Contains(t, s.run("consume t -e -g g"), framed)
}

func TestTheRegistryOfAnotherClusterIsNotUsedUnasked(t *testing.T) {
	w, other := newWorkspace(t), newShell(t)
	t.Setenv("KLAMM_HTTP_ADDRESS", w.http)
	w.add("s", "a.avsc", `"int"`)
	w.pipe("1", "produce t --schema s")
	require.Equal(t, "1\n", w.run("consume t -e --decode"))
	other.fails("1", "produce t --schema s", "belongs to another cluster")
	require.NoError(t, other.execute("1", io.Discard, "produce", "t", "--schema", "s", "--http", w.http, "-b", other.address))
	other.fails("", "consume t -e --decode", "belongs to another cluster")
}
