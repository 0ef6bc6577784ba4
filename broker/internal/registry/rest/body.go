package rest

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"mime"
	"net/http"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/klamm/klamm/broker/internal/registry/catalog"
	"github.com/klamm/klamm/internal/exactjson"
	"github.com/klamm/klamm/internal/schema"
)

const (
	// maxBodyBytes has room for the largest schema, with its quotes escaped.
	maxBodyBytes = 2 * schema.MaxBytes
	// earlyBytes are read before a request is admitted, so that a slow sender of an ordinary body delays nobody.
	earlyBytes = 64 << 10
	// readTimeout bounds the reading of the rest. It begins anew, since the wait to be admitted is not the sender's fault.
	readTimeout = 20 * time.Second
)

// decode reads the body. It skips fields that it does not know, as Confluent's registry
// does: clients send those of its other versions and editions.
func (c *call) decode(into any) error {
	// A form or plain text is what another site's page can send without asking first.
	header := c.Request.Header.Get("Content-Type")
	mediaType, _, _ := mime.ParseMediaType(header)
	if header != "" && mediaType != "application/octet-stream" && mediaTypeFor(mediaType) != mediaType {
		return catalog.Errorf(http.StatusUnsupportedMediaType, "The body is of the type %.100q; send it with Content-Type: %s, or application/json", header, v1MediaType)
	}
	body, err := c.readBody()
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return catalog.Errorf(http.StatusRequestEntityTooLarge, "The body exceeds %d bytes", maxBodyBytes)
	}
	if _, refused := errors.AsType[*catalog.Error](err); refused {
		return err
	}
	// Editors on Windows begin a file with a byte order mark.
	text := strings.TrimSpace(strings.TrimPrefix(string(body), "\uFEFF"))
	switch {
	case err != nil:
	case text == "" || text == "null":
		return catalog.Errorf(http.StatusUnprocessableEntity, "The request needs a JSON object as its body")
	case !utf8.ValidString(text):
		err = errors.New("it is not UTF-8")
	default:
		err = json.Unmarshal([]byte(text), into)
	}
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && strings.HasSuffix(mismatch.Field, "schema") {
		return catalog.Errorf(http.StatusBadRequest, "The field schema must be a string that holds the schema's text, with its quotes escaped")
	}
	if err != nil {
		return catalog.Errorf(http.StatusBadRequest, "The JSON body cannot be read: %.300v", exactjson.Explain([]byte(text), err))
	}
	return nil
}

// readBody also has the request admitted, which lasts until its handler returns.
func (c *call) readBody() ([]byte, error) {
	var body bytes.Buffer
	reader := http.MaxBytesReader(c.Response, c.Request.Body, maxBodyBytes)
	read, err := body.ReadFrom(io.LimitReader(reader, earlyBytes))
	if err != nil {
		return nil, err
	}
	if c.release, err = c.Registry.Admit(c); err != nil || read < earlyBytes {
		return body.Bytes(), err
	}
	// The error is that of a client that has gone.
	_ = http.NewResponseController(c.Response).SetReadDeadline(time.Now().Add(readTimeout))
	_, err = body.ReadFrom(reader)
	return body.Bytes(), err
}
