package endtoend

import (
	"encoding/json"
	"fmt"
	"mime"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/klamm/klamm/broker/brokertest"
	"github.com/klamm/klamm/broker/internal/web"
	"github.com/klamm/klamm/internal/schema"
	"github.com/klamm/klamm/internal/schema/jsonschema"
)

type describedBody struct {
	Ref     string `json:"$ref"`
	Content map[string]struct{ Schema json.RawMessage }
}

type describedParameter struct {
	Ref  string `json:"$ref"`
	Name string
}

type describedOperation struct {
	Parameters  []describedParameter
	RequestBody describedBody
	Responses   map[string]describedBody
}

// describedAPI is the OpenAPI document, made strict: an object may have only the properties that are listed.
type describedAPI struct {
	Paths      map[string]map[string]describedOperation
	Components struct {
		Responses map[string]describedBody
		Schemas   json.RawMessage
	}
	routes http.ServeMux
	// compiled maps the text of a schema to its schema.Schema.
	compiled sync.Map
}

var openAPI = sync.OnceValues(func() (*describedAPI, error) {
	document, err := web.OpenAPI()
	if err != nil {
		return nil, err
	}
	closeObjects(document)
	text, err := json.Marshal(document)
	if err != nil {
		return nil, err
	}
	api := new(describedAPI)
	err = json.Unmarshal([]byte(strings.ReplaceAll(string(text), "#/components/schemas/", "#/$defs/")), api)
	for path := range api.Paths {
		api.routes.Handle(path, http.NotFoundHandler())
	}
	return api, err
})

func closeObjects(node any) {
	switch node := node.(type) {
	case []any:
		for _, child := range node {
			closeObjects(child)
		}
	case map[string]any:
		for _, child := range node {
			closeObjects(child)
		}
		if node["properties"] != nil && node["additionalProperties"] == nil {
			node["additionalProperties"] = false
		}
	}
}

// check holds an answer against the description of its route, and the request too if it was accepted.
func (api *describedAPI) check(request *http.Request, sent string, response *http.Response, answer string) error {
	_, path := api.routes.Handler(request)
	operation, described := api.Paths[path][strings.ToLower(request.Method)]
	if !described || strings.Contains(response.Header.Get("Content-Type"), "schemaregistry") {
		return nil // the console, the registry's port or no route; package web tests that no route is left out
	}
	body, listed := operation.Responses[strconv.Itoa(response.StatusCode)]
	if !listed {
		body, listed = operation.Responses[fmt.Sprint(response.StatusCode/100, "XX")]
	}
	accepted := response.StatusCode < http.StatusBadRequest
	for name := range request.URL.Query() {
		if accepted && !slices.ContainsFunc(operation.Parameters, func(p describedParameter) bool { return p.Name == name || p.Ref == "#/components/parameters/"+name }) {
			return fmt.Errorf("the parameter %s is not described", name)
		}
	}
	switch {
	case accepted && !listed:
		return fmt.Errorf("status %d is not described", response.StatusCode)
	case !listed:
		body = operation.Responses["default"]
	case accepted && sent != "":
		if err := api.checkBody(operation.RequestBody, "application/json", strings.TrimPrefix(sent, "\uFEFF")); err != nil {
			return fmt.Errorf("the request: %w", err)
		}
	}
	mediaType, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type"))
	return api.checkBody(body, mediaType, answer)
}

func (api *describedAPI) checkBody(body describedBody, mediaType, text string) error {
	if body.Ref != "" {
		body = api.Components.Responses[strings.TrimPrefix(body.Ref, "#/components/responses/")]
	}
	content, described := body.Content[mediaType]
	if _, anyType := body.Content["*/*"]; !described && !anyType {
		return fmt.Errorf("a body of type %q is not described", mediaType)
	}
	if mediaType != "application/json" || content.Schema == nil {
		return nil
	}
	compiled, known := api.compiled.Load(string(content.Schema))
	if !known {
		whole := fmt.Sprintf(`{"$schema":"https://json-schema.org/draft/2020-12/schema","$defs":%s,"allOf":[%s]}`, api.Components.Schemas, content.Schema)
		parsed, err := jsonschema.Parse(schema.Source{Text: whole})
		if err != nil {
			return err
		}
		compiled, _ = api.compiled.LoadOrStore(string(content.Schema), parsed)
	}
	return compiled.(schema.Schema).Check([]byte(text), nil)
}

// holdAgainstOpenAPI is applied to every exchange of [site.expect], so every test of a route tests its description.
func (s site) holdAgainstOpenAPI(line string, response *http.Response, answer string) {
	s.t.Helper()
	api, err := openAPI()
	require.NoError(s.t, err)
	sent := append(strings.SplitN(line, " ", 3), "")[2]
	require.NoError(s.t, api.check(response.Request, sent, response, answer), "web/openapi/*.yaml does not describe %.200s, which gave %.2000s", line, answer)
}

func TestAnswersThatDepartFromOpenAPIAreNoticed(t *testing.T) {
	t.Parallel()
	api, err := openAPI()
	require.NoError(t, err)
	request, err := http.NewRequest(http.MethodPost, "http://localhost/api/v1/topics", nil)
	require.NoError(t, err)
	check := func(sent string, status int, answer string) error {
		return api.check(request, sent, &http.Response{StatusCode: status, Header: http.Header{"Content-Type": {"application/json"}}}, answer)
	}
	require.NoError(t, check(`{"name":"t"}`, 201, `{"name":"t","id":"x"}`))
	require.ErrorContains(t, check(`{"name":"t"}`, 201, `{"name":"t","colour":"red"}`), "colour")
	require.ErrorContains(t, check(`{"name":"t"}`, 201, `{"name":"t","id":7}`), "id")
	require.ErrorContains(t, check(`{"name":"t","colour":"red"}`, 201, `{}`), "colour")
	require.ErrorContains(t, check(`{"name":"t"}`, 202, `{}`), "status 202")
	require.ErrorContains(t, check(`{}`, 400, `{}`), "error")
	request.URL.RawQuery = "colour=red"
	require.ErrorContains(t, check(`{"name":"t"}`, 201, `{}`), "parameter colour")
}

func TestOpenAPIIsServedAndFitsABusyCluster(t *testing.T) {
	t.Parallel()
	s := openLaggingSite(t, brokertest.Faults())
	require.Equal(t, "3.1.0", fetchJSON[struct{ OpenAPI string }](s, "GET openapi.json").OpenAPI)
	require.NoError(t, s.kafka(kgo.ConsumerGroup("g"), kgo.ConsumeTopics("t"), kgo.DisableAutoCommit()).PollRecords(t.Context(), 1).Err())
	group := fetchJSON[struct{ MemberList []struct{ ID string } }](s, "GET groups/g")
	require.Len(t, group.MemberList, 1)
	s.expect(http.StatusCreated, `POST topics {"name":"u","partitions":2,"replicas":1,"settings":{"retention.ms":"1000"}}`)
	for _, line := range []string{
		"GET /healthz", "GET /readyz", "GET /metrics", "GET brokers", "GET strays", "GET events", "GET topics", "GET topics/u", "DELETE topics/u",
		"GET topics/t/records", "GET doctor", "GET groups", `POST wait {"group":"g","stable":true,"timeoutMs":60000}`,
		`POST faults/requests {"delayMs":1,"clientId":"c"}`, "GET faults", "DELETE faults/requests/1", "DELETE faults",
		`POST faults/rebalance {"group":"g"}`, "DELETE groups/g/members/" + group.MemberList[0].ID, "POST reset {}",
	} {
		s.expect(http.StatusOK, line)
	}
}
