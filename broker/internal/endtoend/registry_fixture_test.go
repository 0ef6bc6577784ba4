package endtoend

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/broker/brokertest"
)

// registryClient calls one schema registry. Its lines are "METHOD PATH BODY".
type registryClient struct {
	t    *testing.T
	base string
	// user's password is its name.
	user string
}

func openRegistry(t *testing.T, options ...brokertest.Option) (*brokertest.Cluster, registryClient) {
	cluster := brokertest.Start(t, append(options, brokertest.Registry())...)
	return cluster, registryClient{t: t, base: cluster.RegistryURL()}
}

var registryHTTP = &http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: patience}

// try may be called from any goroutine.
func (r registryClient) try(ctx context.Context, line string) (status int, body string, err error) {
	parts := append(strings.SplitN(line, " ", 3), "")
	request, err := http.NewRequestWithContext(ctx, parts[0], r.base+parts[1], strings.NewReader(parts[2]))
	if err != nil {
		return 0, "", err
	}
	request.Header.Set("Content-Type", "application/vnd.schemaregistry.v1+json")
	if r.user != "" {
		request.SetBasicAuth(r.user, r.user)
	}
	response, err := registryHTTP.Do(request)
	if err != nil {
		return 0, "", err
	}
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	return response.StatusCode, string(data), err
}

func (r registryClient) ok(line string) string {
	r.t.Helper()
	status, body, err := r.try(r.t.Context(), line)
	require.NoError(r.t, err)
	require.Equal(r.t, 2, status/100, "%.200s: %s", line, body)
	return body
}

func (r registryClient) gives(want, line string) {
	r.t.Helper()
	require.JSONEq(r.t, want, r.ok(line), "%.200s", line)
}

// refuses returns the error's message.
func (r registryClient) refuses(code int, line string) string {
	r.t.Helper()
	status, body, err := r.try(r.t.Context(), line)
	require.NoError(r.t, err)
	var refusal struct {
		Code    int `json:"error_code"`
		Message string
	}
	require.NoError(r.t, json.Unmarshal([]byte(body), &refusal), "%.200s: %.500s", line, body)
	require.Equal(r.t, code, refusal.Code, "%.200s: %.500s", line, body)
	require.Equal(r.t, fmt.Sprint(code)[:3], fmt.Sprint(status))
	return refusal.Message
}

type shownSchema struct {
	Subject, GUID, Schema string
	ID, Version           int
}

func (r registryClient) schema(line string) (shown shownSchema) {
	r.t.Helper()
	require.NoError(r.t, json.Unmarshal([]byte(r.ok(line)), &shown))
	return shown
}

func (r registryClient) register(subject, text string, fields ...string) shownSchema {
	r.t.Helper()
	return r.schema(registering(subject, text, fields...))
}

func registering(subject, text string, fields ...string) string {
	return "POST /subjects/" + subject + "/versions " + schemaBody(text, fields...)
}

// schemaBody takes further fields as JSON, such as `"id":1`.
func schemaBody(text string, fields ...string) string {
	return "{" + strings.Join(append(fields, fmt.Sprintf(`"schema":%q`, text)), ",") + "}"
}

// avroRecord returns a record in its canonical form, whose fields are optional: any two of one name are compatible.
func avroRecord(name string, fields ...string) string {
	var list []string
	for _, field := range fields {
		list = append(list, `{"name":"`+field+`","type":"int","default":0}`)
	}
	return `{"type":"record","name":"` + name + `","fields":[` + strings.Join(list, ",") + `]}`
}

// avroHolding returns a record with a field of a type that another schema defines.
func avroHolding(name, inner string) string {
	return `{"type":"record","name":"` + name + `","fields":[{"name":"inner","type":"` + inner + `"}]}`
}

func referringTo(name, subject string) string {
	return `"references":[{"name":"` + name + `","subject":"` + subject + `","version":1}]`
}
