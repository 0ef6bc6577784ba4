// Package rest serves Confluent Schema Registry's REST API: routes, media types,
// parameters and rights. Its caller has logged the sender in, and has refused other sites' pages.
package rest

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/klamm/klamm/broker/internal/auth"
	"github.com/klamm/klamm/broker/internal/registry"
	"github.com/klamm/klamm/broker/internal/registry/catalog"
)

const (
	v1MediaType  = "application/vnd.schemaregistry.v1+json"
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

// Serve answers a call. It returns 200 for any success, and otherwise the error's status.
func Serve(call Call) (status int) {
	answer, err := route(call)
	if err != nil {
		refusal, ok := errors.AsType[*catalog.Error](err)
		if !ok {
			refusal = &catalog.Error{Code: catalog.TimedOut, Message: err.Error()}
		}
		Refuse(call.Response, call.Request, refusal)
		return statusOf(refusal)
	}
	write(call.Response, call.Request, http.StatusOK, answer)
	return http.StatusOK
}

// Refuse answers with an error, whose code may also be a plain HTTP status.
func Refuse(w http.ResponseWriter, r *http.Request, refusal *catalog.Error) {
	write(w, r, statusOf(refusal), refusal)
}

func statusOf(refusal *catalog.Error) int {
	status := int(refusal.Code)
	if status > 999 {
		status /= 100
	}
	return status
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

func unsupported(what string) error {
	return catalog.Errorf(catalog.NotPermitted, "Klamm's registry does not support %s", what)
}
