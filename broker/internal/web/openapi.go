package web

import (
	"embed"
	"fmt"
	"net/http"

	"go.yaml.in/yaml/v3"
)

//go:embed openapi/*.yaml
var openAPIFiles embed.FS

func init() {
	enter("GET /api/v1/openapi.json", func(*visit) (any, error) {
		document, err := OpenAPI()
		if err != nil {
			return nil, errorf(http.StatusInternalServerError, "%v", err)
		}
		return document, nil
	})
}

// OpenAPI returns the description of the HTTP API, which it merges from a file for each area.
func OpenAPI() (map[string]any, error) {
	files, err := openAPIFiles.ReadDir("openapi")
	if err != nil {
		return nil, err
	}
	document := map[string]any{}
	for _, file := range files {
		var part map[string]any
		text, err := openAPIFiles.ReadFile("openapi/" + file.Name())
		if err == nil {
			err = yaml.Unmarshal(text, &part)
		}
		if err == nil {
			err = mergeMaps(document, part, 2)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", file.Name(), err)
		}
	}
	anyError := map[string]any{"responses": map[string]any{"default": map[string]any{"$ref": "#/components/responses/Error"}}}
	for path, item := range document["paths"].(map[string]any) {
		for method := range item.(map[string]any) {
			if err := mergeMaps(item.(map[string]any), map[string]any{method: anyError}, 2); err != nil {
				return nil, fmt.Errorf("%s %s: %w", method, path, err)
			}
		}
	}
	return document, nil
}

// mergeMaps adds from to into. The two may share keys only in their first levels of nesting.
func mergeMaps(into, from map[string]any, levels int) error {
	for key, value := range from {
		if into[key] == nil {
			into[key] = value
			continue
		}
		old, wasMap := into[key].(map[string]any)
		added, isMap := value.(map[string]any)
		if levels == 0 || !wasMap || !isMap {
			return fmt.Errorf("%s is defined twice", key)
		}
		if err := mergeMaps(old, added, levels-1); err != nil {
			return fmt.Errorf("%s: %w", key, err)
		}
	}
	return nil
}
