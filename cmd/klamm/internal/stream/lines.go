package stream

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Framing says how an input is cut into records.
type Framing int

// All but WholeBytes read text: a byte-order mark decides its encoding and is dropped.
const (
	// Lines end with LF or CRLF. Any other carriage return is part of its line.
	Lines Framing = iota
	// JavaLines also end with a carriage return alone, as for Kafka's console producer.
	JavaLines
	// WholeText and WholeBytes take all of the input as one line.
	WholeText
	WholeBytes
)

// ByteOrderMark is the mark in UTF-8. Files that were joined with cat have it at the start of later lines too.
const ByteOrderMark = "\ufeff"

// HasUndecoded describes text with what a decoder, here or earlier, puts in place of damaged bytes.
const HasUndecoded = "has U+FFFD, which stands for text that could not be decoded"

var errBareReturns = errors.New("has carriage returns but no line feed, so where its lines end is unclear\nsave the file with LF or CRLF, or send exact bytes with --whole or --json")

// lineReader cuts an input into lines, and changes no byte within one.
type lineReader struct {
	Input
	scanner *bufio.Scanner
	// number is that of the latest line, from 1.
	number int
	// searched is how much of the next line is known to hold no line end.
	searched int
}

// next returns a line that the caller owns, or io.EOF.
func (r *lineReader) next() ([]byte, error) {
	if r.number++; r.scanner == nil {
		text, err := r.open()
		if err != nil {
			return nil, err
		}
		r.scanner = bufio.NewScanner(text)
		r.scanner.Buffer(make([]byte, min(64<<10, r.MaxBytes)), r.MaxBytes)
		r.scanner.Split(r.split)
	}
	// After a failed read, what is left is only the start of a line.
	switch scanned, err := r.scanner.Scan(), r.scanner.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return nil, fmt.Errorf("line %d is longer than %s", r.number, r.Limit)
	case errors.Is(err, errBareReturns):
		return nil, fmt.Errorf("line %d %w", r.number, err)
	case err != nil:
		return nil, err
	case !scanned:
		return nil, io.EOF
	}
	return append([]byte{}, r.scanner.Bytes()...), nil
}

func (r *lineReader) open() (io.Reader, error) {
	if r.Framing == WholeBytes {
		return r.Reader, nil
	}
	// The decoder waits for three bytes, which would hold back a first line such as "1\n"
	// from a terminal or a slow pipe. No byte-order mark begins with ASCII.
	input := bufio.NewReader(r.Reader)
	first, err := input.Peek(1)
	if err != nil || first[0] < utf8.RuneSelf {
		return input, err
	}
	return transform.NewReader(input, unicode.BOMOverride(transform.Nop)), nil
}

func (r *lineReader) split(data []byte, atEOF bool) (advance int, line []byte, err error) {
	if r.Framing == WholeText || r.Framing == WholeBytes {
		if !atEOF {
			return 0, nil, nil
		}
		return len(data), data, bufio.ErrFinalToken // even if it is empty
	}
	ends := "\n"
	if r.Framing == JavaLines {
		ends = "\r\n"
	}
	// A last carriage return may be the first half of CRLF.
	body := bytes.TrimSuffix(data, []byte("\r"))
	switch end := bytes.IndexAny(body[r.searched:], ends); {
	case end >= 0:
		end, r.searched = r.searched+end, 0
		if bytes.HasPrefix(data[end:], []byte("\r\n")) {
			end++
		}
		return end + 1, bytes.TrimSuffix(data[:end], []byte("\r")), nil
	case !atEOF || len(data) == 0:
		r.searched = len(body)
		return 0, nil, nil
	case r.number == 1 && bytes.ContainsRune(body, '\r'):
		return 0, nil, errBareReturns
	}
	r.searched = 0
	return len(data), body, nil
}

// oddity says why a line, whose bytes are sent as they are, may not be the text that its author saw.
func oddity(line []byte) string {
	switch {
	case !utf8.Valid(line):
		return "is not UTF-8"
	case bytes.IndexByte(line, 0) >= 0:
		return "has NUL bytes, as UTF-32 does, or UTF-16 with no byte-order mark"
	case bytes.ContainsRune(line, utf8.RuneError):
		return HasUndecoded
	case bytes.HasPrefix(line, []byte(ByteOrderMark)):
		return "begins with a byte-order mark, as where files were joined"
	}
	return ""
}
