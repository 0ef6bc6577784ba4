package registryclient

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr"
)

func TestParseVersion(t *testing.T) {
	for text, want := range map[string]Version{
		"a": {"a", 0}, "a:3": {"a", 3}, "a:latest": {"a", Latest}, "a:1:2": {"a:1", 2}, "urn:x:y": {"urn:x:y", 0},
		":.ctx:a": {":.ctx:a", 0}, ":.ctx:a:2": {":.ctx:a", 2}, ":.ctx:7": {":.ctx:7", 0}, "a:": {"a:", 0},
	} {
		got, err := ParseVersion(text)
		require.NoError(t, err)
		require.Equal(t, want, got, text)
	}
	for _, text := range []string{"", ":.ctx:", "a:0", "a:-1", "a:99999999999"} {
		_, err := ParseVersion(text)
		require.Error(t, err, text)
	}
}

// load writes files, given as names and texts in turn, and loads the first with lib as an import path.
func loadFiles(t *testing.T, files ...string) (*Document, error) {
	directory := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(directory, "lib"), 0o700))
	for i := 0; i < len(files); i += 2 {
		path := filepath.Join(directory, files[i])
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		require.NoError(t, os.WriteFile(path, []byte(files[i+1]), 0o600))
	}
	return Load(filepath.Join(directory, files[0]), "", []string{filepath.Join(directory, "lib")})
}

func record(name, fieldType string) string {
	return fmt.Sprintf(`{"type":"record","name":"%s","namespace":"n","fields":[{"name":"f","type":%s}]}`, name, fieldType)
}

func TestImportsAreFound(t *testing.T) {
	for want, files := range map[string][]string{
		"[n.C=n.C n.B=n.B]": {"a.avsc", record("A", `"B"`), "other.avsc", record("B", `"n.C"`), "lib/x/c.avsc", record("C", `"int"`), "broken.avsc", "{"},
		"[n.B=n.B]":         {"a.avsc", record("A", `["Inner","B"]`), "b.avsc", record("B", record("Inner", `"int"`))},
		"[x/c.proto=x/c.proto b.proto=b.proto]": {
			"a.proto", `syntax="proto3"; import "b.proto"; import "google/protobuf/any.proto"; message A { B b = 1; }`,
			"b.proto", "// caf\xe9\n" + `syntax="proto3"; import "x/c.proto"; message B { C c = 1; }`, "lib/x/c.proto", `syntax="proto3"; message C {}`,
		},
		"[c.json=x/c.json ./x/b.json=x/b.json urn:d=urn:d]": {
			"a.json", `{"allOf":[{"$ref":"./x/b.json#"},{"$ref":"urn:d"}]}`, "x/b.json", `{"$ref":"c.json"}`, "x/c.json", "{}", "lib/d.json", `{"$id":"urn:d"}`,
		},
	} {
		d, err := loadFiles(t, files...)
		require.NoError(t, err, want)
		var got []string
		for _, imported := range d.allImports() {
			got = append(got, imported.name+"="+imported.subject)
		}
		require.Equal(t, want, fmt.Sprint(got))
	}
}

func TestAFileThatCannotBeRegisteredSaysWhy(t *testing.T) {
	for want, files := range map[string][]string{
		"--import-path":            {"a.avsc", record("A", `"B"`)},
		"b2.avsc define":           {"a.avsc", record("A", `"B"`), "b1.avsc", record("B", `"int"`), "b2.avsc", record("B", `"long"`)},
		"cycle":                    {"a.avsc", record("A", `"B"`), "b.avsc", record("B", `"A"`)},
		"b.proto is not a valid":   {"a.proto", `import "b.proto";`, "b.proto", "message {"},
		"means both":               {"a.json", `{"allOf":[{"$ref":"c.json"},{"$ref":"x/b.json"}]}`, "c.json", "{}", "x/b.json", `{"$ref":"c.json"}`, "x/c.json", "{}"},
		"a.proto is empty":         {"a.proto", "\ufeff\r\n"},
		"--type avro":              {"a.json", record("A", `"int"`)},
		"does not end in":          {"a.txt", "{}"},
		":2 has bytes that are no": {"a.json", "{\n\"const\":\"caf\xe9\"}"},
	} {
		_, err := loadFiles(t, files...)
		require.ErrorContains(t, err, want)
	}
}

// mock is a registry that has only some answers, by path. It counts requests.
func mock(t *testing.T, answers map[string]string) (*Registry, *httptest.Server, *atomic.Int32) {
	requests := new(atomic.Int32)
	answers["/schemas/types"] = `["AVRO"]`
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		answer, known := answers[r.URL.Path]
		if !known {
			w.WriteHeader(http.StatusNotFound)
		}
		fmt.Fprint(w, answer)
	}))
	t.Cleanup(server.Close)
	client, err := sr.NewClient(sr.URLs(server.URL))
	require.NoError(t, err)
	return New(client), server, requests
}

func TestLookupsAreCachedAndAnOutageIsNoMiss(t *testing.T) {
	registry, server, requests := mock(t, map[string]string{"/schemas/ids/1": `{"schema":"\"int\""}`})
	decoder, err := registry.NewDecoder(t.Context())
	require.NoError(t, err)
	now := time.Now()
	decoder.now = func() time.Time { return now }
	decode := func(id byte) (Decoded, error) {
		return decoder.Decode(t.Context(), &kgo.Record{Value: []byte{0, 0, 0, 0, id, 6}}, Value)
	}
	var before int32
	for range 2 {
		before = requests.Load()
		hit, err := decode(1)
		require.NoError(t, err)
		require.Equal(t, Decoded{JSON: []byte("3"), Label: &Label{ID: 1}}, hit)
		miss, err := decode(2)
		require.NoError(t, err)
		require.ErrorContains(t, miss.Problem, "no schema with the id 2")
	}
	require.Equal(t, before, requests.Load())

	server.Close()
	now = now.Add(missLifetime)
	_, err = decode(1)
	require.NoError(t, err)
	_, err = decode(2)
	require.ErrorContains(t, err, "cannot ask the schema registry")
}

func TestTheCacheIsBounded(t *testing.T) {
	var c cache[int, bool]
	for key := range 3 * cacheBytes / minCachedBytes {
		c.put(key, true, 0)
		require.True(t, c.entries[key])
		require.LessOrEqual(t, len(c.entries), cacheBytes/minCachedBytes)
	}
}

func TestCheckNeedsNoCompatibilityRoute(t *testing.T) {
	registry, _, _ := mock(t, map[string]string{
		"/config": `{"compatibilityLevel":"FORWARD_TRANSITIVE"}`, "/subjects/s/versions": "[1,2]",
		"/subjects/s/versions/1": `{"schema":"\"int\""}`, "/subjects/s/versions/2": `{"schema":"\"double\""}`,
	})
	file, err := loadFiles(t, "a.avsc", `"long"`)
	require.NoError(t, err)
	outcomes, err := registry.Check(t.Context(), "s", file)
	require.NoError(t, err)
	require.ErrorContains(t, Incompatibility(outcomes), "compared with version 1")
}

func TestPermanentDeletionWhereThereIsNoSoftOne(t *testing.T) {
	var gone atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if gone.Swap(true) {
			http.Error(w, `{"error_code":40401,"message":"no such subject"}`, http.StatusNotFound)
			return
		}
		fmt.Fprint(w, "[1,2]")
	}))
	defer server.Close()
	client, err := sr.NewClient(sr.URLs(server.URL))
	require.NoError(t, err)
	numbers, err := New(client).Delete(t.Context(), Version{Subject: "s"}, true)
	require.NoError(t, err)
	require.Equal(t, []int{1, 2}, numbers)
	_, err = New(client).Delete(t.Context(), Version{Subject: "s"}, true)
	require.ErrorContains(t, err, "no such subject")
}

func TestASchemaThatEncryptsIsNotEncodedInTheClear(t *testing.T) {
	for _, rules := range []string{"domainRules", "encodingRules"} {
		answer := `{"id":1,"subject":"s","schema":"\"string\"","ruleSet":{"` + rules + `":[{"name":"pii","kind":"TRANSFORM","mode":"WRITEREAD","type":"ENCRYPT"}]}}`
		registry, _, _ := mock(t, map[string]string{"/subjects/s/versions/latest": answer, "/schemas/ids/1": answer})
		_, err := registry.NewEncoders().For(t.Context(), Label{Subject: "s"})
		require.ErrorContains(t, err, `ENCRYPT rule "pii"`)
	}
}

func TestRecordsOfAReferenceCycleAreAProblem(t *testing.T) {
	answer := `{"subject":"s","version":1,"schema":"\"int\"","references":[{"name":"s","subject":"s","version":1}]}`
	registry, _, _ := mock(t, map[string]string{"/subjects/s/versions/1": answer, "/schemas/ids/1": answer})
	decoder, err := registry.NewDecoder(t.Context())
	require.NoError(t, err)
	decoded, err := decoder.Decode(t.Context(), &kgo.Record{Key: []byte{0, 0, 0, 0, 1, 6}}, Key)
	require.NoError(t, err)
	require.ErrorContains(t, decoded.Problem, "too deeply nested")
}
