package properties

import (
	"fmt"
	"strings"
	"unicode"
)

// Syntax is what the values of a key look like.
type Syntax int

const (
	// Unknown is the syntax of what is not known to be a key. It may be a loose
	// line of a secret, so no message repeats it.
	Unknown Syntax = iota
	// Unused values have no effect, so a slip in one does no harm.
	Unused
	// Closed values never hold a quote or a comment mark: numbers, choices, addresses.
	Closed
	// Text may hold anything.
	Text
	// Path is text that names files.
	Path
	// Secret is text that no message repeats.
	Secret
)

// Severity says how far an entry's value can be trusted.
type Severity int

const (
	// Sound entries have no problem.
	Sound Severity = iota
	// Doubtful entries are used, with a warning.
	Doubtful
	// Ambiguous entries have the value that Java reads, which is probably not the one that was meant.
	Ambiguous
	// Invalid entries have no usable value.
	Invalid
)

const (
	backslashInPath = `has a backslash, which this format reads as an escape; write paths with / or \\`
	inQuotes        = "is in quotes, which this format would keep as part of the value; remove them"
)

func (e *Entry) report(severity Severity, syntax Syntax, format string, args ...any) {
	subject := e.Key
	if syntax == Unknown {
		subject = "this line"
	}
	e.Severity, e.Problem = severity, subject+" "+fmt.Sprintf(format, args...)
}

// findSlip looks for quotes, lone backslashes and comments after a value. The
// format has no such comments, but tutorials are full of them. Where the value's
// own syntax shows where it ends they are dropped; elsewhere nobody can tell.
func (e *Entry) findSlip(source string, syntax Syntax) {
	bareHash, escapedLetters := scanEscapes(source)
	comment := commentStart(e.Value, syntax == Closed)
	switch {
	case syntax == Unknown, syntax == Unused:
	case syntax == Closed && isQuoted(e.Value):
		e.report(Invalid, syntax, inQuotes)
	case syntax == Closed && comment >= 0:
		e.Value = strings.TrimSpace(e.Value[:comment])
		e.report(Doubtful, syntax, "has a comment after its value, which Kafka would not accept; using %q", e.Value)
	case syntax == Closed:
		e.Value = strings.TrimSpace(e.Value)
	case syntax == Path && escapedLetters != "":
		e.report(Invalid, syntax, backslashInPath)
	case syntax == Secret && isQuoted(e.Value):
		e.report(Doubtful, syntax, "is in quotes, which are taken as part of the secret")
	case syntax == Secret && comment >= 0 && bareHash:
		e.report(Doubtful, syntax, "has a # after a space, which is taken as part of the secret")
	case isQuoted(e.Value):
		e.report(Ambiguous, syntax, inQuotes)
	case comment >= 0 && bareHash:
		e.report(Ambiguous, syntax, `is %q, and the part from # on may be a comment or belong to the value; move a comment to its own line, or write \#`, e.Value)
	case strings.Trim(escapedLetters, "fnrt") != "":
		e.report(Doubtful, syntax, `has a backslash that starts no escape, and is dropped; write \\ for a real one`)
	}
}

// scanEscapes reports whether a # has no backslash before it, and returns the
// letters, digits, underscores, dots and commas that have one, other than the u of \uXXXX.
func scanEscapes(source string) (bareHash bool, escapedLetters string) {
	var letters strings.Builder
	escaped := false
	for _, r := range source {
		bareHash = bareHash || r == '#' && !escaped
		if escaped && r != 'u' && (unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("_.,", r)) {
			letters.WriteRune(r)
		}
		escaped = r == '\\' && !escaped
	}
	return bareHash, letters.String()
}

// isQuoted also knows the curly quotes of word processors and web pages.
func isQuoted(value string) bool {
	for _, quotes := range [][2]string{{`"`, `"`}, {"'", "'"}, {"“", "”"}, {"‘", "’"}} {
		if rest, ok := strings.CutPrefix(value, quotes[0]); ok && strings.HasSuffix(rest, quotes[1]) {
			return true
		}
	}
	return false
}

// commentStart returns where a trailing comment begins, or -1. In free text
// only a # at the start or after a space counts.
func commentStart(value string, closed bool) int {
	afterSpace := true
	for at, r := range value {
		switch {
		case r == '#' && afterSpace:
			return at
		case !closed:
		case r == '#', r == '＃', r == '!' && afterSpace, r == ';' && afterSpace, afterSpace && strings.HasPrefix(value[at:], "//"):
			return at
		}
		afterSpace = unicode.IsSpace(r)
	}
	return -1
}
