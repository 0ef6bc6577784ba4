package rest

import (
	"net/http"
	"net/url"
	"strings"

	"github.com/klamm/klamm/broker/internal/registry/catalog"
)

type endpoint struct {
	method, pattern string
	handle          func(*call) (any, error)
}

// endpoints may each be prefixed with /contexts/NAME. http.ServeMux would not do: it
// redirects the empty segments and final slashes that Confluent's clients send.
var endpoints = []endpoint{
	{"GET", "schemas/ids/{id}", (*call).schemaByID},
	{"GET", "schemas/ids/{id}/schema", (*call).textByID},
	{"GET", "schemas/ids/{id}/subjects", (*call).subjectsOfID},
	{"GET", "schemas/ids/{id}/versions", (*call).versionsOfID},
	{"GET", "schemas/guids/{id}", (*call).schemaByGUID},
	{"GET", "schemas/guids/{id}/ids", (*call).idsOfGUID},
	{"GET", "schemas/types", (*call).schemaTypes},
	{"GET", "schemas", (*call).listSchemas},

	{"GET", "subjects", (*call).listSubjects},
	{"POST", "subjects/{subject}", (*call).lookUp},
	{"DELETE", "subjects/{subject}", (*call).deleteSubject},
	{"GET", "subjects/{subject}/metadata", (*call).versionByMetadata},
	{"GET", "subjects/{subject}/versions", (*call).listVersions},
	{"POST", "subjects/{subject}/versions", (*call).register},
	{"GET", "subjects/{subject}/versions/{version}", (*call).version},
	{"DELETE", "subjects/{subject}/versions/{version}", (*call).deleteVersion},
	{"GET", "subjects/{subject}/versions/{version}/schema", (*call).versionText},
	{"GET", "subjects/{subject}/versions/{version}/referencedby", (*call).referencedBy},

	{"POST", "compatibility/subjects/{subject}/versions", (*call).checkCompatibility},
	{"POST", "compatibility/subjects/{subject}/versions/{version}", (*call).checkCompatibility},

	{"GET", "config", (*call).config},
	{"PUT", "config", (*call).setConfig},
	{"DELETE", "config", (*call).deleteConfig},
	{"GET", "config/{subject}", (*call).config},
	{"PUT", "config/{subject}", (*call).setConfig},
	{"DELETE", "config/{subject}", (*call).deleteConfig},
	{"GET", "mode", (*call).mode},
	{"PUT", "mode", (*call).setMode},
	{"DELETE", "mode", (*call).deleteMode},
	{"GET", "mode/{subject}", (*call).mode},
	{"PUT", "mode/{subject}", (*call).setMode},
	{"DELETE", "mode/{subject}", (*call).deleteMode},

	{"GET", "contexts", (*call).listContexts},
	{"DELETE", "contexts/{subject}", (*call).deleteContext},
	{"GET", "v1/metadata/id", (*call).clusterID},
	{"GET", "v1/metadata/version", (*call).serverVersion},
	{"GET", "v1/metadata/deployment", (*call).deployment},
	{"GET", "", (*call).root},
	{"POST", "", (*call).root},
}

func route(incoming Call) (any, error) {
	c := &call{Call: incoming, visible: incoming.Registry.VisibleTo(incoming.Session)}
	defer func() {
		if c.release != nil {
			c.release()
		}
	}()
	var err error
	if c.query, err = url.ParseQuery(c.Request.URL.RawQuery); err != nil {
		return nil, catalog.Errorf(http.StatusBadRequest, "The query cannot be read: %.300v", err)
	}
	segments := strings.FieldsFunc(c.Path, func(r rune) bool { return r == '/' })
	for i, segment := range segments {
		segments[i], _ = url.PathUnescape(segment) // net/http has refused what does not unescape
	}
	if len(segments) > 2 && segments[0] == "contexts" {
		if strings.Contains(strings.Trim(segments[1], ":"), ":") {
			return nil, catalog.Errorf(http.StatusBadRequest, "The name of a context cannot have a colon in it")
		}
		c.context, c.inContext, segments = catalog.ContextNamed(segments[1]), true, segments[2:]
	}
	method := c.Request.Method
	if method == http.MethodHead {
		method = http.MethodGet
	}
	var allowed []string
	for _, e := range endpoints {
		if c.match(e.pattern, segments) {
			if e.method == method {
				return e.handle(c)
			}
			allowed = append(allowed, e.method)
		}
	}
	if len(allowed) == 0 {
		return nil, catalog.Errorf(http.StatusNotFound, "The registry has nothing at %.200q", c.Path)
	}
	c.Response.Header().Set("Allow", strings.Join(allowed, ", "))
	return nil, catalog.Errorf(http.StatusMethodNotAllowed, "%.200q takes %s", c.Path, strings.Join(allowed, " or "))
}

// match reports whether a path fits a pattern, and notes its parameters.
func (c *call) match(pattern string, segments []string) bool {
	c.path = pathParameters{}
	for _, segment := range segments {
		var part string
		switch part, pattern, _ = strings.Cut(pattern, "/"); part {
		case "{subject}":
			c.path.subject = segment
		case "{version}":
			c.path.version = segment
		case "{id}":
			c.path.id = segment
		default:
			if part != segment {
				return false
			}
		}
	}
	return pattern == ""
}
