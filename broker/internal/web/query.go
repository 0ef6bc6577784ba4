package web

import (
	"cmp"
	"math"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
)

// query reads a request's parameters, and keeps the first fault that it finds.
type query struct {
	url.Values
	err error
}

func (v *visit) query() *query { return &query{Values: v.request.URL.Query()} }

func (q *query) fail(format string, args ...any) {
	q.err = cmp.Or(q.err, errorf(http.StatusBadRequest, format, args...))
}

// integer returns absent if the parameter is missing or empty.
func (q *query) integer(name string, absent, least, most int64) int64 {
	text := q.Get(name)
	if len(q.Values[name]) > 1 {
		q.fail("%s is given %d times; give it once", name, len(q.Values[name]))
	}
	if text == "" {
		return absent
	}
	number, err := strconv.ParseInt(text, 10, 64)
	switch {
	case err == nil && least <= number && number <= most:
		return number
	case most == math.MaxInt64 && number != most:
		q.fail("%s must be a whole number of %d or more, not %.50q", name, least, text)
	case least == most:
		q.fail("%s can only be %d, not %.50q", name, least, text)
	default:
		q.fail("%s must be a whole number from %d to %d, not %.50q", name, least, most, text)
	}
	return absent
}

// parseTime reads RFC 3339, or milliseconds since 1970.
func parseTime(text string) (ms int64, ok bool) {
	// In a URL, the + of a time zone arrives as a space unless it was escaped.
	if at, err := time.Parse(time.RFC3339, strings.Replace(text, " ", "+", 1)); err == nil {
		return max(at.UnixMilli(), 0), true
	}
	ms, err := strconv.ParseInt(text, 10, 64)
	return ms, err == nil && ms >= 0
}
