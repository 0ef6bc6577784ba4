package properties

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func schema(key string) Syntax {
	return map[string]Syntax{"a.closed": Closed, "a.text": Text, "a.path": Path, "a.secret": Secret, "a.unused": Unused}[key]
}

func TestEntriesHaveJavasValuesAndTheirLines(t *testing.T) {
	const text = "# comment \\\n" + `a.text = one \` + "\r\n" + `   two\tthree` + "\n\n\ufeff" +
		`a.secret:\ud83d\uDE00 \\ud83d \u00fc\"` + "\rother value \\"
	require.Equal(t, []Entry{
		{Key: "a.text", Value: "one two\tthree", Line: 2},
		{Key: "a.secret", Value: `😀 \ud83d ü"`, Line: 5},
		{Key: "other", Value: "value", Line: 6},
	}, slices.Collect(Entries(text, schema)))
}

func TestSlipsAreJudgedByTheKeysSyntax(t *testing.T) {
	for _, test := range []struct {
		text     string
		severity Severity
		problem  string
	}{
		{"a.closed=1 # \xfc", Doubtful, `a.closed has a comment after its value, which Kafka would not accept; using "1"`},
		{"a.closed=“1”", Invalid, "a.closed is in quotes"},
		{"a.text='x'", Ambiguous, "a.text is in quotes"},
		{"a.text=x #y", Ambiguous, "may be a comment"},
		{`a.text=x \#y`, Sound, ""},
		{`a.text=RULE:^CN=(\w+)$/$1/`, Doubtful, "starts no escape"},
		{`a.path=..\temp`, Invalid, "write paths with /"},
		{`a.path=D:\_kafka`, Invalid, "write paths with /"},
		{`a.path=..\.kafka`, Invalid, "write paths with /"},
		{`a.text=RULE:^CN=(.*)\.example$/$1/`, Doubtful, "starts no escape"},
		{`a.path=C:\users`, Invalid, "write paths with /"},
		{`a.path=C:\\users\\my\ data`, Sound, ""},
		{`a.unused="x" # y`, Sound, ""},
		{`a.secret="s3cret"`, Doubtful, "taken as part of the secret"},
		{`a.secret=\s3cret`, Doubtful, "starts no escape"},
		{`a.secret=s3cret\u12`, Invalid, "four hex digits"},
		{`a.secret=s3cret\ud83d`, Invalid, "not valid UTF-8"},
		{"s3cret\xfc", Invalid, "this line is not valid UTF-8"},
		{"a.secret=s3cret\\\na.text=x", Invalid, "the line that sets a.text"},
		{"a.secret=Module required \\\n a.path=\"/an/option\";", Sound, ""},
	} {
		entries := slices.Collect(Entries(test.text, schema))
		require.Len(t, entries, 1, test.text)
		require.Equal(t, test.severity, entries[0].Severity, test.text)
		require.Contains(t, entries[0].Problem, test.problem)
		require.NotContains(t, entries[0].Problem, "s3cret")
	}
}

func FuzzEntries(f *testing.F) {
	f.Add("x\\\r\n y #\\u12\n=\n\\")
	f.Fuzz(func(t *testing.T, text string) {
		const secret = "7f3a9c1e5b"
		for entry := range Entries("a.secret="+secret+text, schema) {
			require.Equal(t, entry.Severity == Sound, entry.Problem == "")
			require.True(t, strings.Contains(text, secret) || !strings.Contains(entry.Problem, secret))
		}
	})
}
