package web

import (
	"io"
	"net/http"

	"github.com/klamm/klamm/broker/internal/budget"
	"github.com/klamm/klamm/internal/schema"
)

const (
	// connectionBytes is the fixed cost of a connection, with its longest header.
	connectionBytes = budget.TLSBytes + maxHeaderBytes
	// bodyCopies counts a body as it is read, as text, decoded, and passed on.
	bodyCopies = 4
	// largestBodyBytes is that of the registry, which takes the largest.
	largestBodyBytes = 2 * schema.MaxBytes
	// answerBytes is set aside for an answer, whose size is known only once it has been made.
	answerBytes = budget.MaxMediumBytes
	// fetchedCopies counts records as they are fetched, decoded, and written as JSON.
	fetchedCopies = 3
)

func connOf(r *http.Request) *conn { return r.Context().Value(connKey{}).(*conn) }

// reserve waits until there is memory for a request's body and its answer. The
// caller releases the connection's work when the request has been answered.
func reserve(r *http.Request) error {
	c := connOf(r)
	bytes := int(min(r.ContentLength, largestBodyBytes))
	if bytes < 0 {
		bytes = maxBodyBytes // a body in chunks is counted further as it comes
	}
	if r.Method == http.MethodGet {
		bytes = max(bytes, answerBytes/bodyCopies)
	}
	if err := c.work.Take(r.Context(), bodyCopies*bytes); err != nil {
		return errorf(http.StatusServiceUnavailable, "the broker is short of memory: %v", err)
	}
	r.Body = &countedBody{ReadCloser: r.Body, conn: c}
	return nil
}

// countedBody lets the budget see a sender that has stalled.
type countedBody struct {
	io.ReadCloser
	conn *conn
	read int
}

func (b *countedBody) Read(p []byte) (int, error) {
	stall := &b.conn.account.Reading
	stall.Begin()
	n, err := b.ReadCloser.Read(p)
	if stall.Moved(n); err != nil {
		stall.End()
	}
	if b.read += n; bodyCopies*b.read > b.conn.work.Bytes() {
		b.conn.work.Set(bodyCopies * b.read)
	}
	return n, err
}

// finish gives back what a request held.
func (c *conn) finish() {
	c.account.Reading.End()
	c.work.Release()
}
