// Package registryclient works with any schema registry through its REST API: it registers
// files with their imports, compares schemas, and encodes and decodes records.
// It knows no flags and prints nothing. Only a Registry may be shared among goroutines.
package registryclient

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/twmb/franz-go/pkg/sr"
)

// Registry is a schema registry. Its errors say what to do about them.
type Registry struct{ client *sr.Client }

// New returns the registry behind a client.
func New(client *sr.Client) *Registry { return &Registry{client} }

// Reach fails unless a registry answers. After it, a 404 can be trusted to mean that a schema is missing.
func (r *Registry) Reach(ctx context.Context) error {
	if _, err := r.client.SupportedTypes(ctx); status(err) != http.StatusForbidden {
		return explain(ctx, err)
	}
	return nil
}

// ClusterID returns the id of the Kafka cluster that stores the registry.
func (r *Registry) ClusterID(ctx context.Context) (string, error) {
	var answer struct {
		Scope struct{ Clusters map[string]string }
	}
	err := r.client.Do(ctx, http.MethodGet, "/v1/metadata/id", nil, &answer)
	return answer.Scope.Clusters["kafka-cluster"], explain(ctx, err)
}

// refusal is an answer that is an error. Anything else means that the registry could not be asked.
type refusal struct {
	*sr.ResponseError
	message string
}

func (r *refusal) Error() string { return r.message }
func (r *refusal) Unwrap() error { return r.ResponseError }

// status returns the HTTP status of a refusal, and otherwise 0.
func status(err error) int {
	if answer, ok := errors.AsType[*sr.ResponseError](err); ok {
		return answer.StatusCode
	}
	return 0
}

func isNotFound(err error) bool { return status(err) == http.StatusNotFound }

const checkAddress = "pass --http with a running Klamm broker's HTTP address, or --registry with the URL of any registry"

// explain words an error of the client. It hides a network error's type, which callers would take for the Kafka connection's.
func explain(ctx context.Context, err error) error {
	if err == nil {
		return nil
	} else if ctx.Err() != nil {
		return ctx.Err()
	}
	answer, answered := errors.AsType[*sr.ResponseError](err)
	if !answered {
		advice := checkAddress
		if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
			advice = "pass the authority that signed the registry's certificate with --tls-ca, or in schema.registry.ssl.truststore.location"
		}
		return fmt.Errorf("cannot ask the schema registry: %s\n%s", err.Error(), advice)
	}
	message := strings.Join(strings.Fields(answer.Message), " ")
	switch {
	case answer.StatusCode == http.StatusUnauthorized:
		message = "the schema registry wants a login, or refused the one given\nfor --http, pass --user or --token; for --registry, put USER:PASSWORD@ in the URL, or set basic.auth.user.info"
	case answer.ErrorCode == 0, answer.ErrorCode == http.StatusNotFound:
		message = fmt.Sprintf("%s answered %d %s, and not as a schema registry does\n%s", answer.URL, answer.StatusCode, http.StatusText(answer.StatusCode), checkAddress)
	case answer.ErrorCode == sr.ErrSubjectNotFound.Code:
		message += "\nklamm schemas lists the subjects"
	}
	return &refusal{answer, message}
}
