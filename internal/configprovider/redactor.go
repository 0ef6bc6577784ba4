package configprovider

import (
	"encoding/json"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

const (
	hidden = "[hidden]"
	// minLoggedBytes leaves a log its own small numbers. To blank every 1 in it would hide nothing.
	minLoggedBytes = 4
)

// Redactor takes supplied values out of messages, whatever code has quoted them.
// The zero value knows none. It may be called from any goroutine.
type Redactor struct {
	mutex sync.RWMutex
	// spellings are sorted longest first.
	spellings []string
}

// Add makes values known, and the items of those that are lists.
func (r *Redactor) Add(values ...string) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	for _, value := range values {
		for _, item := range append(strings.Split(value, ","), value) {
			if item = strings.TrimSpace(item); item != "" {
				quoted := strconv.Quote(item)
				// The names of listeners and mechanisms are shown in either case.
				r.spellings = append(r.spellings, item, quoted[1:len(quoted)-1], strings.ToUpper(item), strings.ToLower(item))
			}
		}
	}
	slices.Sort(r.spellings)
	r.spellings = slices.Compact(r.spellings)
	slices.SortStableFunc(r.spellings, func(a, b string) int { return len(b) - len(a) })
}

// Text returns a message without the values.
func (r *Redactor) Text(message string) string { return r.redact(message, 1) }

func (r *Redactor) redact(message string, minBytes int) string {
	r.mutex.RLock()
	defer r.mutex.RUnlock()
	for _, spelling := range r.spellings {
		if len(spelling) < minBytes || !strings.Contains(message, spelling) {
			continue
		}
		pieces := strings.Split(message, spelling)
		var out strings.Builder
		for i, piece := range pieces[:len(pieces)-1] {
			out.WriteString(piece)
			// A short value may be a part of any word or number by chance.
			if next := pieces[i+1]; len(spelling) < minLoggedBytes && (joins(piece[max(len(piece)-1, 0):]) || joins(next[:min(len(next), 1)])) {
				out.WriteString(spelling)
			} else {
				out.WriteString(hidden)
			}
		}
		message = out.String() + pieces[len(pieces)-1]
	}
	return message
}

func joins(neighbour string) bool {
	return strings.ContainsAny(strings.ToLower(neighbour), "abcdefghijklmnopqrstuvwxyz0123456789.:")
}

// Error returns an error with the same causes and a message without the values, or nil for nil.
func (r *Redactor) Error(err error) error {
	if err == nil || r.Text(err.Error()) == err.Error() {
		return err
	}
	return redactedError{r.Text(err.Error()), err}
}

type redactedError struct {
	message string
	cause   error
}

func (e redactedError) Error() string { return e.message }
func (e redactedError) Unwrap() error { return e.cause }

// Log returns a writer for lines of JSON, which takes the values out of their texts.
func (r *Redactor) Log(out io.Writer) io.Writer {
	return &redactedLog{r, out, regexp.MustCompile(`"(?:level|time)":"[^"]*"|"(?:[^"\\]|\\.)*":?`)}
}

type redactedLog struct {
	*Redactor
	out io.Writer
	// strings matches each string, and with it what shows it to be a name, a level or a time.
	strings *regexp.Regexp
}

func (l *redactedLog) Write(line []byte) (int, error) {
	_, err := l.out.Write(l.strings.ReplaceAllFunc(line, func(quoted []byte) []byte {
		var text string
		if json.Unmarshal(quoted, &text) != nil {
			return quoted
		}
		quoted, _ = json.Marshal(l.redact(text, minLoggedBytes)) // a string always has an encoding
		return quoted
	}))
	return len(line), err
}
