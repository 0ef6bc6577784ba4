// Package entrycount counts the entries of a request without decoding it.
//
// kmsg allocates for a list as soon as it has read its count, up to a hundred
// times the bytes that the count is checked against. Walking the request first,
// with no allocation, lets the broker refuse one that lies or is too crowded.
// Check may be called from any goroutine.
package entrycount

import (
	"errors"
	"fmt"
	"math"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// tagWeight is the entries that a tagged field counts for, as kmsg may make a map for it.
const tagWeight = 3

type kind int8

const (
	fixed kind = iota
	text
	blob
	list
	structure
	nullableStructure
)

// shape is how one value lies on the wire, in one version.
type shape struct {
	kind kind
	size int // of a fixed value
	// parts holds a structure's fields, or a list's one entry.
	parts []shape
}

// Counts is what a request holds.
type Counts struct {
	// Entries is those of all its lists, and TextBytes the length of all its strings.
	Entries, TextBytes int
	// Aliased says that it has bytes or tagged fields, which point into the frame once it is decoded.
	Aliased bool
}

// Check returns an error unless body holds all that it claims, in at most
// maxEntries list entries and with no string longer than Kafka reads. The key
// and version must be known to kmsg.
func Check(key kmsg.Key, version int16, body []byte, maxEntries int) (Counts, error) {
	layout := layoutOf(key, version)
	w := walker{Reader: kbin.Reader{Src: body}, flexible: layout.flexible, entriesLeft: maxEntries}
	w.walk(&layout.root)
	switch {
	case !w.Ok():
		return Counts{}, errors.New("it claims more than it holds")
	case w.longestText > math.MaxInt16:
		return Counts{}, fmt.Errorf("a string of %d bytes exceeds the limit of %d", w.longestText, math.MaxInt16)
	case w.entriesLeft < 0:
		return Counts{}, fmt.Errorf("its lists exceed the limit of %d entries", maxEntries)
	}
	return Counts{maxEntries - w.entriesLeft, w.textBytes, w.aliased}, nil
}

type walker struct {
	kbin.Reader
	flexible    bool
	entriesLeft int
	longestText int
	textBytes   int
	aliased     bool
}

func (w *walker) going() bool { return w.Ok() && w.entriesLeft >= 0 }

func (w *walker) walk(s *shape) {
	switch s.kind {
	case fixed:
		w.Span(s.size)
	case text:
		size := len(w.Span(w.length(text)))
		w.longestText, w.textBytes = max(w.longestText, size), w.textBytes+size
	case blob:
		w.aliased = true
		w.Span(w.length(blob))
	case list:
		count := w.length(list)
		if count > len(w.Src) {
			w.Span(count) // marks the reader as short
		}
		for w.entriesLeft -= count; count > 0 && w.going(); count-- {
			w.walk(&s.parts[0])
		}
	case structure, nullableStructure:
		if s.kind == nullableStructure && w.Int8() == -1 {
			return
		}
		for i := range s.parts {
			w.walk(&s.parts[i])
		}
		if w.flexible {
			w.skipTags()
		}
	}
}

// length reads null as empty.
func (w *walker) length(of kind) int {
	switch {
	case w.flexible:
		return max(int(w.Uvarint())-1, 0)
	case of == text:
		return max(int(w.Int16()), 0)
	}
	return max(int(w.Int32()), 0)
}

func (w *walker) skipTags() {
	for count := w.Uvarint(); count > 0 && w.going(); count-- {
		w.entriesLeft, w.aliased = w.entriesLeft-tagWeight, true
		w.Uvarint()
		w.Span(int(w.Uvarint()))
	}
}
