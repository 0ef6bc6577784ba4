// Package properties reads Java's .properties format, for the broker and for the
// command line. It also finds the usual slips, which Java reads without a word
// as something that the writer did not mean. No message holds a secret.
package properties

import (
	"encoding/json"
	"iter"
	"regexp"
	"strings"
	"sync"
	"unicode"

	library "github.com/magiconair/properties"

	"github.com/klamm/klamm/internal/textfile"
)

// Entry is one key and its value.
type Entry struct {
	Key, Value string
	// Line is where the entry starts, from 1.
	Line int
	// Problem is a sentence about the entry, unless Severity is Sound.
	Problem  string
	Severity Severity
}

// Schema says what kind of value a key takes.
type Schema func(key string) Syntax

// Entries yields the entries of a text in order. The library reads each entry;
// lines are joined here because it does not say where an entry was.
func Entries(text string, schema Schema) iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		lines := strings.Split(textfile.UnixLines(text), "\n")
		for i := 0; i < len(lines); i++ {
			// Files that were joined end to end have a byte-order mark at each seam.
			line := strings.TrimLeftFunc(lines[i], func(r rune) bool { return unicode.IsSpace(r) || r == '\ufeff' })
			if line == "" || line[0] == '#' || line[0] == '!' {
				continue
			}
			entry := Entry{Line: i + 1}
			var joined strings.Builder
			var swallowed string
			for Continues(line) {
				joined.WriteString(line[:len(line)-1])
				if line = ""; i+1 < len(lines) {
					i++
					line = strings.TrimLeft(lines[i], " \t\f")
				}
				if key := keySetBy(line); key != "" && schema(key) != Unknown {
					swallowed = key
				}
			}
			joined.WriteString(line)
			entry.read(joined.String(), swallowed, schema)
			if (entry.Key != "" || entry.Severity != Sound) && !yield(entry) {
				return
			}
		}
	}
}

// Continues reports whether a line ends in a backslash that joins the next line to it.
func Continues(line string) bool { return (len(line)-len(strings.TrimRight(line, `\`)))%2 == 1 }

// keySetBy returns the dotted key that a line would set if it stood alone. A
// JAAS option may have the name of a key, and is told from one by its quotes.
func keySetBy(line string) string {
	key, value, ok := strings.Cut(line, "=")
	if !ok || !strings.Contains(key, ".") || strings.HasPrefix(strings.TrimLeft(value, ` \`), `"`) {
		return ""
	}
	return strings.TrimSpace(key)
}

// read fills in the entry from its lines, joined into one.
func (e *Entry) read(source, swallowed string, schema Schema) {
	loader := library.Loader{Encoding: library.UTF8, DisableExpansion: true}
	parsed, err := loader.LoadBytes([]byte(joinSurrogates(source) + "\n"))
	if err == nil {
		for key, value := range parsed.Map() {
			// Kafka trims a value as Java's String.trim does.
			e.Key, e.Value = strings.TrimSpace(key), strings.TrimFunc(value, func(r rune) bool { return r <= ' ' })
		}
	} else {
		e.Key = source[:strings.IndexAny(source+"=", "=: \t")]
	}
	syntax := schema(e.Key)
	switch {
	case swallowed != "":
		e.report(Invalid, syntax, `ends in a backslash, which makes the line that sets %s part of its value; remove the backslash, or write \\ for a real one`, swallowed)
	case err != nil && syntax == Path:
		e.report(Invalid, syntax, backslashInPath)
	case err != nil:
		// The library's message may quote the value, which may be a secret.
		e.report(Invalid, syntax, `cannot be read; expected KEY=VALUE, with four hex digits after any \u (write \\ for a real backslash)`)
	default:
		e.findSlip(source, syntax)
		if !textfile.Valid(e.Key + e.Value) {
			e.report(Invalid, syntax, `is not valid UTF-8; save it as UTF-8, or write each such character as \uXXXX`)
		}
	}
}

var escapedBackslashOrSurrogates = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\\\\|\\u[dD][89abAB][[:xdigit:]]{2}\\u[dD][c-fC-F][[:xdigit:]]{2}`)
})

// joinSurrogates writes out each character that is escaped as a UTF-16 pair.
// The library would decode the halves one by one, and lose both.
func joinSurrogates(source string) string {
	if !strings.Contains(source, `\u`) {
		return source
	}
	return escapedBackslashOrSurrogates().ReplaceAllStringFunc(source, func(escape string) string {
		if escape != `\\` {
			_ = json.Unmarshal([]byte(`"`+escape+`"`), &escape) // the pattern admits only what JSON does
		}
		return escape
	})
}
