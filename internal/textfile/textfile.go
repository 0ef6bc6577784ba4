// Package textfile reads the small files that people write by hand: properties,
// JAAS files and passwords.
package textfile

import (
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxBytes is far above any real settings file, and stops a wrong path (a log
// segment, a device) from being read into memory.
const maxBytes = 4 << 20

// Read returns a file's text, with \n for each line end. A byte-order mark
// decides the encoding, which is otherwise UTF-8. Bytes that do not decode are
// no error here, since they do no harm in a comment; [Valid] finds them.
func Read(path string) (string, error) { return ReadUpTo(path, maxBytes) }

// ReadUpTo is [Read] with another limit on the file's size.
func ReadUpTo(path string, maxBytes int) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	return ReadFrom(file, path, maxBytes)
}

// ReadFrom is [ReadUpTo] for an open stream, which its errors call path.
func ReadFrom(file io.Reader, path string, maxBytes int) (string, error) {
	content, err := io.ReadAll(io.LimitReader(file, int64(maxBytes)+1))
	if err != nil {
		return "", err
	}
	if len(content) > maxBytes {
		return "", fmt.Errorf("%s is larger than %d bytes", path, maxBytes)
	}
	text, _, err := transform.String(unicode.BOMOverride(unicode.UTF8.NewDecoder()), string(content))
	if err != nil || strings.ContainsRune(text, 0) {
		return "", fmt.Errorf("%s is not a text file, or is UTF-16 with no byte-order mark; save it as UTF-8", path)
	}
	return UnixLines(text), nil
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// UnixLines returns text with \n for each line end.
func UnixLines(text string) string { return lineEnds.Replace(text) }

// Valid reports whether all of a piece of text was decoded.
func Valid(text string) bool { return !strings.ContainsRune(text, utf8.RuneError) }
