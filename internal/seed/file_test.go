package seed

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func read(t *testing.T, text string) (*File, error) {
	path := filepath.Join(t.TempDir(), "seed.yaml")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return Read(path)
}

func TestValuesStayAsTheyWereTyped(t *testing.T) {
	for typed, stored := range map[string]string{
		"no": "no", "010": "010", "1e3": "1e3", "1.10": "1.10", "2024-01-02": "2024-01-02", "0x1F": "0x1F", "True": "True", `""`: "", `"null"`: "null",
		"123456789012345678901234567890":                           "123456789012345678901234567890",
		"{z: no, y: 1e3, x: 1.10, on: 2024-01-02, t: 12:30, n: ~}": `{"z":"no","y":1e3,"x":1.10,"on":"2024-01-02","t":"12:30","n":null}`,
		"[123456789012345678901234567890, '010', true, <&>]":       `[123456789012345678901234567890,"010",true,"<&>"]`,
		"{a: &a {b: 1, c: 2}, d: {<<: *a, c: 3}}":                  `{"a":{"b":1,"c":2},"d":{"c":3,"b":1}}`,
	} {
		f, err := read(t, "topics:\n  - name: 010\n    records:\n      - value: "+typed)
		require.NoError(t, err, typed)
		require.Equal(t, "010", f.topics[0].name)
		require.Equal(t, []byte(stored), f.topics[0].records[0].Record().Value, typed)
	}
}

func TestMistakeIsNamedWithItsLine(t *testing.T) {
	const topic, record = "topics:\n  - name: t\n", "topics:\n  - name: t\n    records:\n"
	bomb := "settings:\n  a0: &a0 [x, x]\n"
	for i := range 60 {
		bomb += fmt.Sprintf("  a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	for text, words := range map[string]string{
		"":                                    "seed.yaml declares nothing",
		"settings: {retention.ms: 1}":         `:1: "retention.ms" is not a broker setting`,
		"topic: []":                           `:1: a seed file has the unknown key "topic"`,
		topic + "    partition: 3":            `:3: a topic has the unknown key "partition"`,
		topic + "    partitions: 010":         ":3: partitions must be a whole number",
		topic + "    partitions: 1e3":         ":3: partitions must be a whole number",
		topic + "    partitions: 99999999999": ":3: partitions must be a whole number",
		topic + "    name: u":                 `:3: "name" is given twice; it is on line 2 too`,
		topic + "  - name: t":                 `:3: the topic "t" is declared on line 2 too`,
		topic + "\tpartitions: 3":             ":3: the line is indented with a tab",
		topic + "---\nusers: []":              ":3: a second document",
		topic + "    records: absent.jsonl":   ":3: open ",
		"topics:\n  - name: a b":              ":2: ",
		"topics:\n  - name: caf\xe9":          ":2: there are bytes that are not UTF-8",
		"topics: &a [*a]":                     ":1: an alias stands inside what it refers to",
		bomb:                                  "with its aliases written out",
		record + "      - key: k":             ":4: the record has no value",
		record + "      - value: #fff":        ":4: a value is missing",
		record + "      - value: {zip: 010}":  ":4: 010 can be read in more than one way",
		record + "      - value: {zip: 089}":  ":4: 089 can be read in more than one way",
		record + "      - value: {n: 1,000}":  ":4: a value is missing",
		record + "      - value: !important":  ":4: a seed file takes no tags",
		record + "      - value: ! important": ":4: a seed file takes no tags",
		"schemas:\n  - subject: s\n    schema: '{\"type\":\"nope\"'":       ":3: ",
		"acls:\n  - {principal: alice, topic: t, operations: read}":        ":2: a principal has the form User:NAME",
		"acls:\n  - {principal: 'User:a', topic: a*, operations: read}":    ":2: a * after a name is no wildcard",
		"acls:\n  - {principal: 'User:a', cluster: no, operations: alter}": ":2: an ACL on the cluster has cluster: true",
	} {
		_, err := read(t, text)
		require.ErrorContains(t, err, words, text)
	}
}

func TestMistakeNeverShowsAPassword(t *testing.T) {
	for _, line := range []string{
		"password: *hunter2", "password: !hunter2", "password: &hunter2 x", "password: [hunter2]", "password: {hunter2}", "password: x: hunter2",
		"password: \"hunter2", "password: @hunter2", "pasword: hunter2", "password:hunter2", "password: #hunter2", "password: !x!hunter2 y",
	} {
		_, err := read(t, "users:\n  - name: a\n    "+line+"\n")
		require.ErrorContains(t, err, "seed.yaml:", line)
		require.NotContains(t, err.Error(), "hunter2")
	}
	_, err := read(t, "users: [{name: a, password: x,hunter2}]")
	require.ErrorContains(t, err, "unknown key")
	require.NotContains(t, err.Error(), "hunter2")
}

func TestFileFromWindowsReadsAlike(t *testing.T) {
	f, err := read(t, "\uFEFF"+strings.ReplaceAll("---\ntopics:\n  - name: t\n    records:\n      - value: |\n          a\n          b\n---\n", "\n", "\r\n"))
	require.NoError(t, err)
	require.Equal(t, "a\nb\n", string(f.topics[0].records[0].Record().Value))
}
