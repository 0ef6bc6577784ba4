package web

import (
	"encoding/json"
	"go/ast"
	"go/constant"
	"go/parser"
	"go/token"
	"go/types"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type describedParameter struct {
	Ref      string `json:"$ref"`
	Name, In string
}

type describedAPI struct {
	Paths map[string]map[string]struct {
		OperationID, Summary string
		Parameters           []describedParameter
		RequestBody          any
	}
	Components map[string]map[string]json.RawMessage
}

func readOpenAPI(t *testing.T) (api describedAPI, text []byte) {
	document, err := OpenAPI()
	require.NoError(t, err)
	text, err = json.Marshal(document)
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(text, &api))
	return api, text
}

// apiPatterns maps the routes as OpenAPI writes them to their patterns. The console's own files are no API.
func apiPatterns() map[string]string {
	served, patterns := routeList{}, map[string]string{}
	new(Server).route(served)
	for pattern := range served {
		if pattern != "GET /{$}" && !strings.HasPrefix(pattern, "GET /console/") {
			patterns[strings.ReplaceAll(pattern, "...}", "}")] = pattern
		}
	}
	return patterns
}

func TestOpenAPIHasExactlyTheRoutes(t *testing.T) {
	api, _ := readOpenAPI(t)
	patterns, ids := apiPatterns(), map[string]bool{"": true}
	for path, operations := range api.Paths {
		for method, operation := range operations {
			route := strings.ToUpper(method) + " " + path
			assert.NotEmpty(t, patterns[route], "%s is described but not served", route)
			delete(patterns, route)
			assert.NotEmpty(t, operation.Summary, "%s needs a summary", route)
			assert.False(t, ids[operation.OperationID], "%s needs an operationId of its own", route)
			ids[operation.OperationID] = true
		}
	}
	assert.Empty(t, slices.Sorted(maps.Keys(patterns)), "describe these in openapi/*.yaml")
}

func TestOpenAPIHasNoMissingOrUnusedSchema(t *testing.T) {
	api, text := readOpenAPI(t)
	for _, ref := range regexp.MustCompile(`"#/components/(\w+)/(\w+)"`).FindAllStringSubmatch(string(text), -1) {
		assert.NotEmpty(t, api.Components[ref[1]][ref[2]], "%s is not defined", ref[0])
	}
	for name := range api.Components["schemas"] {
		assert.True(t, strings.Contains(string(text), `"#/components/schemas/`+name+`"`), "nothing refers to the schema %s", name)
	}
}

func TestOpenAPIHasExactlyTheParametersThatHandlersRead(t *testing.T) {
	api, _ := readOpenAPI(t)
	source := readSource(t)
	for route, pattern := range apiPatterns() {
		method, path, _ := strings.Cut(route, " ")
		operation, described := api.Paths[path][strings.ToLower(method)], map[string][]string{}
		for _, parameter := range operation.Parameters {
			if parameter.Ref != "" {
				require.NoError(t, json.Unmarshal(api.Components["parameters"][filepath.Base(parameter.Ref)], &parameter), parameter.Ref)
			}
			described[parameter.In] = append(described[parameter.In], parameter.Name)
		}
		var wildcards []string
		for _, match := range regexp.MustCompile(`\{(\w+)\}`).FindAllStringSubmatch(path, -1) {
			wildcards = append(wildcards, match[1])
		}
		assert.ElementsMatch(t, wildcards, described["path"], "the path parameters of %s", route)

		require.NotNil(t, source.handlers[pattern], "the source names no handler beside %q", pattern)
		use := source.reachedFrom(source.handlers[pattern])
		for name := range use.queried {
			assert.Contains(t, described["query"], name, "%s reads a parameter that is not described", route)
		}
		for _, name := range append(described["query"], described["header"]...) {
			assert.True(t, use.strings[name], "%s is described with the parameter %s, which it never reads", route, name)
		}
		assert.Equal(t, use.decodesBody, operation.RequestBody != nil, "whether %s takes a body", route)
	}
}

// packageSource is this package's code. It is checked without its imports, which leaves its own names resolved.
type packageSource struct {
	types.Info
	functions map[types.Object]*ast.FuncDecl
	// handlers has the expression that follows each constant string in a call or a map, and so each route's handler.
	handlers map[string]ast.Expr
}

func readSource(t *testing.T) *packageSource {
	s := &packageSource{functions: map[types.Object]*ast.FuncDecl{}, handlers: map[string]ast.Expr{}}
	s.Info = types.Info{Types: map[ast.Expr]types.TypeAndValue{}, Defs: map[*ast.Ident]types.Object{}, Uses: map[*ast.Ident]types.Object{}}
	names, err := filepath.Glob("*.go")
	require.NoError(t, err)
	var files []*ast.File
	positions := token.NewFileSet()
	for _, name := range slices.DeleteFunc(names, func(name string) bool { return strings.HasSuffix(name, "_test.go") }) {
		file, err := parser.ParseFile(positions, name, nil, parser.SkipObjectResolution)
		require.NoError(t, err)
		files = append(files, file)
	}
	_, _ = (&types.Config{Error: func(error) {}}).Check("web", positions, files, &s.Info) // every import fails
	for _, file := range files {
		for node := range ast.Preorder(file) {
			switch node := node.(type) {
			case *ast.FuncDecl:
				s.functions[s.Defs[node.Name]] = node
			case *ast.KeyValueExpr:
				s.handlers[s.text(node.Key)] = node.Value
			case *ast.CallExpr:
				if len(node.Args) == 2 || types.ExprString(node.Fun) == "enter" {
					s.handlers[s.text(node.Args[0])] = node.Args[1]
				}
			}
		}
	}
	return s
}

// text returns the value of a constant string, or else "".
func (s *packageSource) text(e ast.Expr) string {
	value := s.Types[e].Value
	if literal, ok := e.(*ast.BasicLit); ok {
		value = constant.MakeFromLiteral(literal.Value, literal.Kind, 0)
	}
	if value == nil || value.Kind() != constant.String {
		return ""
	}
	return constant.StringVal(value)
}

// requestUse is what a handler and all that it calls do with a request.
type requestUse struct {
	// queried has the names that are asked of the query, and strings every constant string.
	queried, strings map[string]bool
	decodesBody      bool
}

func (s *packageSource) reachedFrom(handler ast.Node) requestUse {
	use, seen := requestUse{queried: map[string]bool{}, strings: map[string]bool{}}, map[*ast.FuncDecl]bool{nil: true}
	for pending := []ast.Node{handler}; len(pending) > 0; pending = pending[1:] {
		for node := range ast.Preorder(pending[0]) {
			if e, ok := node.(ast.Expr); ok {
				use.strings[s.text(e)] = true
			}
			switch node := node.(type) {
			case *ast.Ident:
				if function := s.functions[s.Uses[node]]; s.Uses[node] != nil && !seen[function] {
					seen[function], pending = true, append(pending, function)
					use.decodesBody = use.decodesBody || s.Uses[node].(*types.Func).FullName() == "(*web.visit).decode"
				}
			case *ast.CallExpr:
				if method, ok := node.Fun.(*ast.SelectorExpr); ok && len(node.Args) > 0 && method.Sel.Name != "fail" && s.isQuery(method.X) {
					use.queried[s.text(node.Args[0])] = true
				}
			case *ast.IndexExpr:
				if field, ok := node.X.(*ast.SelectorExpr); ok && s.isQuery(field.X) {
					use.queried[s.text(node.Index)] = true
				}
			}
		}
	}
	delete(use.queried, "")
	return use
}

func (s *packageSource) isQuery(e ast.Expr) bool {
	kind, text := s.TypeOf(e), types.ExprString(e)
	return kind != nil && kind.String() == "*web.query" || strings.HasSuffix(text, ".query()") || strings.HasSuffix(text, ".URL.Query()")
}
