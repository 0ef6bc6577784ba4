package config

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"iter"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/magiconair/properties"
)

// property is one entry of a Java properties file, with what its source text
// says about the writer's intent.
type property struct {
	name, value string
	line        int
	err         error
	// bareHash is set if the value has a # with no backslash before it.
	bareHash bool
	// lostBackslash is set if a backslash before a letter was read as an escape.
	lostBackslash bool
	// swallowed names a key whose line became a continuation of this one.
	swallowed string
}

// decodeText returns a file's text with \n line ends. UTF-16 needs its
// byte-order mark; a line that is not UTF-8 is Latin-1, as Java would have it.
func decodeText(content []byte) string {
	for _, order := range []binary.ByteOrder{binary.LittleEndian, binary.BigEndian} {
		if len(content) >= 2 && order.Uint16(content) == 0xfeff {
			units := make([]uint16, len(content)/2)
			for i := range units {
				units[i] = order.Uint16(content[2*i:])
			}
			content = []byte(string(utf16.Decode(units)))
		}
	}
	content = bytes.ReplaceAll(content, []byte("\r\n"), []byte("\n"))
	content = bytes.ReplaceAll(content, []byte("\r"), []byte("\n"))
	var text strings.Builder
	for line := range bytes.Lines(content) {
		// Files that were joined end to end carry a mark at each seam.
		line = bytes.TrimPrefix(line, []byte("\ufeff"))
		if utf8.Valid(line) {
			text.Write(line)
			continue
		}
		for _, b := range line {
			text.WriteRune(rune(b))
		}
	}
	return text.String()
}

// readProperties yields a file's entries in order. The library reads each
// entry; lines are joined here because it does not say where an entry was.
func readProperties(text string) iter.Seq[property] {
	return func(yield func(property) bool) {
		lines := strings.Split(text, "\n")
		for i := 0; i < len(lines); i++ {
			line := strings.TrimLeftFunc(lines[i], unicode.IsSpace)
			if line == "" || line[0] == '#' || line[0] == '!' {
				continue
			}
			p := property{line: i + 1}
			var entry strings.Builder
			for continues(line) {
				entry.WriteString(line[:len(line)-1])
				if line = ""; i+1 < len(lines) {
					i++
					line = strings.TrimLeft(lines[i], " \t\f")
				}
				if name, _, ok := strings.Cut(line, "="); ok && strings.Contains(name, ".") && brokerScope.find(trim(name)) != nil {
					p.swallowed = trim(name)
				}
			}
			entry.WriteString(line)
			if p.parse(entry.String()); (p.name != "" || p.err != nil) && !yield(p) {
				return
			}
		}
	}
}

// continues reports whether a line ends in an odd number of backslashes.
func continues(line string) bool { return (len(line)-len(strings.TrimRight(line, `\`)))%2 == 1 }

func (p *property) parse(entry string) {
	loader := properties.Loader{Encoding: properties.UTF8, DisableExpansion: true}
	parsed, err := loader.LoadBytes([]byte(entry + "\n"))
	if err != nil {
		// The library's message may quote the value, which may be a secret.
		p.name = entry[:strings.IndexAny(entry+"=", "=: \t")]
		p.err = fmt.Errorf("cannot read the entry for %q; expected KEY=VALUE, with four hex digits after any \\u (write paths with /)", p.name)
		return
	}
	for _, name := range parsed.Keys() {
		value, _ := parsed.Get(name)
		p.name, p.value = strings.TrimSpace(name), trim(value)
	}
	escaped := false
	for _, r := range entry {
		p.bareHash = p.bareHash || r == '#' && !escaped
		p.lostBackslash = p.lostBackslash || escaped && r != 'u' && unicode.IsLetter(r)
		escaped = r == '\\' && !escaped
	}
}
