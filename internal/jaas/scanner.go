package jaas

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/klamm/klamm/internal/textfile"
)

// scanner splits text into words and punctuation, and stops at its first error.
type scanner struct {
	text, punctuation string
	// expand fills in the placeholders of a value. It is nil for a setting.
	expand        func(string) (string, error)
	at, wordStart int
	// hashAt is one past the start of the last bare word that began with #, or 0.
	hashAt int
	err    error
}

func (s *scanner) position(at int) string {
	before := s.text[:at]
	column := utf8.RuneCountInString(before[strings.LastIndexByte(before, '\n')+1:]) + 1
	return fmt.Sprintf("line %d, column %d", strings.Count(before, "\n")+1, column)
}

func (s *scanner) failAt(at int, problem string) {
	if s.err == nil {
		s.err = fmt.Errorf("%s at %s", problem, s.position(at))
		if s.hashAt > 0 {
			s.err = fmt.Errorf("%w; the # at %s starts no comment in JAAS, so write //", s.err, s.position(s.hashAt-1))
		}
	}
	s.at = len(s.text)
}

func (s *scanner) fail(expected string) { s.failAt(s.at, "expected "+expected) }

// isSpace includes the no-break spaces of text from web pages, and the
// byte-order marks within files that were joined end to end.
func isSpace(r rune) bool { return unicode.IsSpace(r) || r == '\ufeff' }

// skip passes white space and comments, and reports whether any text is left.
func (s *scanner) skip() bool {
	for {
		rest := strings.TrimLeftFunc(s.text[s.at:], isSpace)
		s.at = len(s.text) - len(rest)
		switch {
		case strings.HasPrefix(rest, "//"):
			_, rest, _ = strings.Cut(rest, "\n")
		case strings.HasPrefix(rest, "/*"):
			_, rest, _ = strings.Cut(rest[2:], "*/")
		default:
			return rest != ""
		}
		s.at = len(s.text) - len(rest)
	}
}

func (s *scanner) atWord() bool {
	return s.skip() && strings.IndexByte(s.punctuation, s.text[s.at]) < 0
}

func (s *scanner) expect(mark byte) {
	if !s.skip() || s.text[s.at] != mark {
		s.fail(fmt.Sprintf("%q", mark))
		return
	}
	s.at++
}

func (s *scanner) word(expected string) (word string) {
	if !s.atWord() {
		s.fail(expected)
		return ""
	}
	s.wordStart = s.at
	rest := s.text[s.at:]
	switch first, _ := utf8.DecodeRuneInString(rest); first {
	case '"', '\'':
		word = s.quoted(rest)
	case '“', '”', '„', '‘', '’':
		s.fail("a straight quote in place of the curly one")
	default:
		size := strings.IndexFunc(rest, func(r rune) bool {
			return isSpace(r) || r == '"' || r == '\'' || strings.ContainsRune(s.punctuation, r)
		})
		if word = rest; size >= 0 {
			word = rest[:size]
		}
		if first == '#' {
			s.hashAt = s.at + 1
		}
		s.at += len(word)
	}
	if !textfile.Valid(word) {
		s.failAt(s.wordStart, "the text is not valid UTF-8")
	}
	return word
}

// quoted reads a word in quotes, with the escapes of Java's StreamTokenizer.
func (s *scanner) quoted(rest string) string {
	var word strings.Builder
	for i := 1; i < len(rest) && rest[i] != '\n'; i++ {
		char := rest[i]
		if char == rest[0] {
			s.at += i + 1
			return word.String()
		}
		if char == '\\' && i+1 < len(rest) {
			i++
			char = rest[i]
			if code, digits := octal(rest[i:]); digits > 0 {
				word.WriteRune(code)
				i += digits - 1
				continue
			}
			if escape := strings.IndexByte("abfnrtv", char); escape >= 0 {
				char = "\a\b\f\n\r\t\v"[escape]
			}
		}
		word.WriteByte(char)
	}
	s.fail("a closing quote for the value")
	return ""
}

// octal reads the longest run of up to three octal digits that fits in a byte.
func octal(text string) (code rune, digits int) {
	for digits = min(3, len(text)); digits > 0; digits-- {
		if number, err := strconv.ParseUint(text[:digits], 8, 8); err == nil {
			return rune(number), digits
		}
	}
	return 0, 0
}

func (s *scanner) end() error {
	if s.skip() {
		s.fail("the end")
	}
	return s.err
}
