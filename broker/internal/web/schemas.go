package web

import (
	"context"
	"errors"
	"math"
	"net/http"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/klamm/klamm/broker/internal/registry/rest"
	"github.com/klamm/klamm/internal/registryclient"
)

// All else about schemas has its route in the registry's own API.
func init() { enter("GET /api/v1/schemas/diff", (*visit).diffSchemas) }

// maxSchemaJobs bounds the visits that parse or apply a schema at once, which takes many times its size in memory.
const maxSchemaJobs = 4

type schemaDiff struct {
	Diff string `json:"diff"`
}

func (v *visit) diffSchemas() (any, error) {
	q := v.query()
	subject, from, to := q.Get("subject"), q.integer("from", 0, 1, math.MaxInt32), q.integer("to", 0, 1, math.MaxInt32)
	if subject == "" || from == 0 || to == 0 {
		q.fail("subject, from and to are all needed")
	}
	if q.err != nil {
		return nil, q.err
	}
	var answer schemaDiff
	err := v.withRegistry(func(registry *registryclient.Registry) error {
		before, err := registry.Fetch(v, registryclient.Version{Subject: subject, Number: int(from)})
		if err != nil {
			return errorf(registryStatus(err), "%.2000v", err)
		}
		after, err := registry.Fetch(v, registryclient.Version{Subject: subject, Number: int(to)})
		if err == nil {
			answer.Diff, err = registryclient.Diff(before, after)
		}
		if err != nil {
			return errorf(registryStatus(err), "%.2000v", err)
		}
		return nil
	})
	return answer, err
}

// withRegistry runs a job with the command line's registry client, which calls the REST API as the visitor.
func (v *visit) withRegistry(job func(*registryclient.Registry) error) error {
	select {
	case v.server.schemaJobs <- struct{}{}:
		defer func() { <-v.server.schemaJobs }()
	case <-v.Done():
		return context.Cause(v)
	}
	client, err := rest.LocalClient(func(ctx context.Context) (rest.Call, error) {
		return rest.Call{Context: ctx, Registry: v.node.Registry, Session: v.session}, nil
	})
	if err != nil {
		return err
	}
	return job(registryclient.New(client))
}

// registryStatus returns the status that an error of the registry's client deserves here.
func registryStatus(err error) int {
	refusal, refused := errors.AsType[*sr.ResponseError](err)
	switch {
	case refused && (refusal.StatusCode == http.StatusForbidden || refusal.StatusCode == http.StatusNotFound):
		return refusal.StatusCode
	case refused && refusal.StatusCode >= http.StatusInternalServerError:
		return http.StatusServiceUnavailable
	}
	return http.StatusBadRequest
}
