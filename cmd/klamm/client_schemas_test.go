package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/klamm/klamm/broker/brokertest"
)

// workspace is a cluster with its registry, and a directory for schemas' files.
type workspace struct {
	shell
	http, directory string
}

func newWorkspace(t *testing.T) workspace {
	cluster := brokertest.Start(t, brokertest.HTTP())
	return workspace{shell{t, cluster.Addrs()[0]}, strings.TrimSuffix(cluster.RegistryURL(), "/registry"), t.TempDir()}
}

func (w workspace) write(name, text string) {
	require.NoError(w.t, os.WriteFile(filepath.Join(w.directory, name), []byte(text), 0o600))
}

// trySchemas runs klamm schemas. A word that begins with @ is a file of the workspace.
func (w workspace) trySchemas(line string) (string, error) {
	words := strings.Fields("schemas " + line + " --http " + w.http)
	for i, word := range words {
		if name, isFile := strings.CutPrefix(word, "@"); isFile {
			words[i] = filepath.Join(w.directory, name)
		}
	}
	var out strings.Builder
	err := w.execute("", &out, words...)
	return out.String(), err
}

func (w workspace) schemas(line string) string {
	w.t.Helper()
	out, err := w.trySchemas(line)
	require.NoError(w.t, err, line)
	return out
}

func (w workspace) schemasFail(line string, words ...string) {
	w.t.Helper()
	_, err := w.trySchemas(line)
	for _, word := range words {
		require.ErrorContains(w.t, err, word, line)
	}
}

// results returns the subject, the version and the result for each file.
func (w workspace) results(line string) string {
	w.t.Helper()
	var outcomes []struct {
		Subject string
		Version int
		Result  string
	}
	require.NoError(w.t, json.Unmarshal([]byte(w.schemas(line+" --json")), &outcomes))
	return fmt.Sprint(outcomes)
}

func avroRecord(name string, fields ...string) string {
	return fmt.Sprintf("{\"type\":\"record\",\"name\":\"shop.%s\",\n\"fields\":[%s]}\n", name, strings.Join(fields, ","))
}

const (
	idField      = `{"name":"id","type":"long"}`
	cityField    = `{"name":"city","type":"string","doc":"café"}`
	noteField    = `{"name":"note","type":["null","string"],"default":null}`
	addressField = `{"name":"to","type":"Address"}`
)

func TestAddingAFileRegistersItsImportsFirst(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	w.write("order.avsc", avroRecord("Order", idField, addressField))
	w.write("address.avsc", avroRecord("Address", cityField))
	require.Equal(t, "[{shop.Address 0 compatible} {o 0 compatible}]", w.results("check o @order.avsc"))
	require.JSONEq(t, "[]", w.schemas("--json"))
	require.Equal(t, "[{:.eu:shop.Address 1 added} {:.eu:o 1 added}]", w.results("add :.eu:o @order.avsc"))
	require.Equal(t, "[{shop.Address 1 added} {o 1 added}]", w.results("add o @order.avsc"))

	powerShell, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(avroRecord("Address", cityField), "\n", "\r\n"))
	require.NoError(t, err)
	w.write("address.avsc", powerShell)
	require.Equal(t, "[{shop.Address 1 unchanged} {o 1 unchanged}]", w.results("add o @order.avsc"))
	require.Empty(t, w.schemas("diff o @order.avsc"))

	// The import alone could be added, but must not be.
	listed := w.schemas("")
	w.write("address.avsc", avroRecord("Address", cityField, noteField))
	w.write("order.avsc", avroRecord("Order", idField, addressField, cityField))
	w.schemasFail("check o @order.avsc", "order.avsc is incompatible with the subject o", "city", "version 1")
	w.schemasFail("add o @order.avsc", "city", "nothing was added")
	w.schemasFail("check o:1 @order.avsc", "names a version")
	require.Equal(t, listed, w.schemas("list"))

	w.write("order.avsc", avroRecord("Order", idField, addressField))
	require.Equal(t, "[{shop.Address 2 added} {o 2 added}]", w.results("add o @order.avsc"))
	require.Regexp(t, `(?m)^o +AVRO +2 +2 +4$`, w.schemas(""))
	require.Regexp(t, `(?s)^--- shop.Address:1\n\+\+\+ shop.Address:2\n.*\n\+ +"name": "note",\n`, w.schemas("diff o"))
	require.Equal(t, w.schemas("diff o"), w.schemas("diff o:1 o:latest"))
	w.schemasFail("diff o:1", "no earlier version")
}

func TestCompatibilityIsShownSetAndHeldTo(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	w.write("a.avsc", `"int"`)
	w.write("b.avsc", `"long"`)
	w.schemas("add n @a.avsc")
	require.Equal(t, "[{n 0 compatible}]", w.results("check n @b.avsc"))
	require.JSONEq(t, `{"level":"FULL","inherited":false}`, w.schemas("compatibility --set full --json"))
	require.JSONEq(t, `{"subject":"n","level":"FULL","inherited":true}`, w.schemas("compatibility n --json"))
	out, err := w.trySchemas("check n @b.avsc --json")
	require.NotContains(t, out, "{oldSchema:")
	require.ErrorContains(t, err, "the old schema cannot read")
	require.Contains(t, out, `"reasons"`)
	require.Regexp(t, `n +NONE +false`, w.schemas("compatibility n --set NONE"))
	w.schemas("check n @b.avsc")
	require.Regexp(t, `n +FULL +true`, w.schemas("compatibility n --unset"))
	w.schemasFail("compatibility --set sideways", "BACKWARD_TRANSITIVE")
}

func TestDeletingSchemas(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	for _, text := range []string{`"int"`, `"long"`, `"double"`} {
		w.write("n.avsc", text)
		w.schemas("add n @n.avsc")
	}
	require.Equal(t, "subject n:latest: permanently deleted version 3\n", w.schemas("delete n:latest --permanent"))
	w.schemas("delete n:1")
	require.JSONEq(t, `[{"subject":"n","type":"AVRO","id":2,"versions":[2]}]`, w.schemas("--json"))
	w.schemasFail("show n:1", "not found")
	require.Equal(t, "\"int\"\n", w.schemas("show n:1 --deleted"))
	require.Contains(t, w.schemas("show n --json"), `"schemaType": "AVRO"`)
	var offered strings.Builder
	require.NoError(t, w.execute("", &offered, "__complete", "schemas", "delete", "--http", w.http, ""))
	require.Equal(t, "n\n:4\n", offered.String())

	w.schemasFail("delete missing n", "subject missing:")
	require.JSONEq(t, "[]", w.schemas("--json"))
	require.JSONEq(t, `[{"subject":"n","type":"AVRO","id":2,"versions":[1,2]}]`, w.schemas("--deleted --json"))
	w.schemas("delete n --permanent")
	require.JSONEq(t, "[]", w.schemas("--deleted --json"))
}
