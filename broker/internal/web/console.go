package web

import (
	"embed"
	"net/http"
	"path"
)

// The console is served as it is written: there is no build step.
//
//go:embed console/*.html console/*.css console/*.svg console/*.js console/pages/*.js
var consoleFiles embed.FS

// contentTypes is ours because the system's table can call a script text/plain, which a browser will not run.
var contentTypes = map[string]string{
	".html": "text/html; charset=utf-8",
	".css":  "text/css; charset=utf-8",
	".js":   "text/javascript; charset=utf-8",
	".svg":  "image/svg+xml",
}

func init() {
	enter("GET /{$}", func(v *visit) (any, error) { return nil, v.consoleFile("index.html") })
	enter("GET /console/{file...}", func(v *visit) (any, error) { return nil, v.consoleFile(v.request.PathValue("file")) })
}

func (v *visit) consoleFile(name string) error {
	content, err := consoleFiles.ReadFile("console/" + name)
	if err != nil {
		return errorf(http.StatusNotFound, "the console has no file %.200q", name)
	}
	v.response.Header().Set("Content-Type", contentTypes[path.Ext(name)])
	_, _ = v.response.Write(content) // the client has gone
	return nil
}
