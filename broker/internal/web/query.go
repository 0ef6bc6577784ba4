package web

import (
	"cmp"
	"net/http"
	"net/url"
	"strconv"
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
	if text == "" {
		return absent
	}
	number, err := strconv.ParseInt(text, 10, 64)
	if err != nil || number < least || number > most {
		q.fail("%s must be a whole number from %d to %d, not %.50q", name, least, most, text)
		return absent
	}
	return number
}

// parseTime reads RFC 3339, or milliseconds since 1970.
func parseTime(text string) (ms int64, ok bool) {
	if at, err := time.Parse(time.RFC3339, text); err == nil {
		return max(at.UnixMilli(), 0), true
	}
	ms, err := strconv.ParseInt(text, 10, 64)
	return ms, err == nil && ms >= 0
}
