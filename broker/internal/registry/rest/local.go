package rest

import (
	"bytes"
	"context"
	"io"
	"net/http"

	"github.com/twmb/franz-go/pkg/sr"
)

// LocalClient returns a client that reaches the API with no socket. For each
// request, caller gives the context, the registry and the session of its [Call].
func LocalClient(caller func(context.Context) (Call, error)) (*sr.Client, error) {
	return sr.NewClient(sr.URLs("http://klamm"), sr.HTTPClient(&http.Client{Transport: localTransport(caller)}))
}

type localTransport func(context.Context) (Call, error)

// RoundTrip implements http.RoundTripper.
func (caller localTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	if request.Body == nil {
		request.Body = http.NoBody
	}
	defer request.Body.Close()
	call, err := caller(request.Context())
	if err != nil {
		return nil, err
	}
	answer := &recorder{header: http.Header{}, status: http.StatusOK}
	call.Request, call.Response, call.Path = request, answer, request.URL.EscapedPath()
	Serve(call)
	return &http.Response{StatusCode: answer.status, Header: answer.header, Body: io.NopCloser(&answer.Buffer), Request: request}, nil
}

// recorder is an http.ResponseWriter. That of httptest would link package testing into the broker.
type recorder struct {
	bytes.Buffer
	header http.Header
	status int
}

func (r *recorder) Header() http.Header    { return r.header }
func (r *recorder) WriteHeader(status int) { r.status = status }
