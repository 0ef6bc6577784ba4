// Package rest serves Confluent Schema Registry's REST API: routes, media types,
// parameters and rights. Its caller has logged the sender in, and has refused other sites' pages.
package rest

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"mime"
	"net/http"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/klamm/klamm/broker/internal/auth"
	"github.com/klamm/klamm/broker/internal/registry"
	"github.com/klamm/klamm/broker/internal/registry/catalog"
	"github.com/klamm/klamm/internal/schema"
)

const (
	v1MediaType = "application/vnd.schemaregistry.v1+json"
	// maxBodyBytes has room for the largest schema, with its quotes escaped.
	maxBodyBytes = 2 * schema.MaxBytes
	writeTimeout = 30 * time.Second
)

// mediaTypes are those that an answer can have, the preferred one first.
var mediaTypes = []string{v1MediaType, "application/vnd.schemaregistry+json", "application/json"}

// Call is one request by someone who has logged in.
type Call struct {
	context.Context
	Registry *registry.Registry
	Session  *auth.Session
	// ClusterID is the Kafka cluster's, and Group the name that the registry goes by in it.
	ClusterID, Group string

	Request  *http.Request
	Response http.ResponseWriter
	// Path is the part of the request's path that is the API's, still escaped.
	Path string
}

// schemaText is an answer that is sent as it is, and noContent one that has no body.
type (
	schemaText string
	noContent  struct{}
)

// Serve answers a call.
func Serve(call Call) {
	answer, err := route(call)
	if err != nil {
		refusal, ok := errors.AsType[*catalog.Error](err)
		if !ok {
			refusal = &catalog.Error{Code: catalog.TimedOut, Message: err.Error()}
		}
		Refuse(call.Response, call.Request, refusal)
		return
	}
	write(call.Response, call.Request, http.StatusOK, answer)
}

// Refuse answers with an error, whose code may also be a plain HTTP status.
func Refuse(w http.ResponseWriter, r *http.Request, refusal *catalog.Error) {
	status := int(refusal.Code)
	if status > 999 {
		status /= 100
	}
	write(w, r, status, refusal)
}

func write(w http.ResponseWriter, r *http.Request, status int, answer any) {
	// The errors are those of a client that has gone.
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(writeTimeout))
	if answer == (noContent{}) {
		w.WriteHeader(http.StatusNoContent)
		return
	}
	w.Header().Set("Content-Type", mediaTypeFor(r.Header.Get("Accept")))
	w.WriteHeader(status)
	if text, ok := answer.(schemaText); ok {
		_, _ = io.WriteString(w, string(text))
		return
	}
	body, _ := json.Marshal(answer) // no answer has anything that JSON cannot hold
	_, _ = w.Write(body)
}

func mediaTypeFor(accept string) string {
	for _, mediaType := range mediaTypes {
		if strings.Contains(accept, mediaType) {
			return mediaType
		}
	}
	return v1MediaType
}

// decode reads the body. It skips fields that it does not know, as Confluent's registry
// does: clients send those of its other versions and editions.
func (c *call) decode(into any) error {
	// A form or plain text is what another site's page can send without asking first.
	header := c.Request.Header.Get("Content-Type")
	mediaType, _, _ := mime.ParseMediaType(header)
	if header != "" && mediaType != "application/octet-stream" && mediaTypeFor(mediaType) != mediaType {
		return catalog.Errorf(http.StatusUnsupportedMediaType, "The body is of the type %.100q; send it with Content-Type: %s, or application/json", header, v1MediaType)
	}
	body, err := io.ReadAll(http.MaxBytesReader(c.Response, c.Request.Body, maxBodyBytes))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return catalog.Errorf(http.StatusRequestEntityTooLarge, "The body exceeds %d bytes", maxBodyBytes)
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
		return catalog.Errorf(http.StatusBadRequest, "The JSON body cannot be read: %.300v", err)
	}
	return nil
}

func unsupported(what string) error {
	return catalog.Errorf(catalog.NotPermitted, "Klamm's registry does not support %s", what)
}
