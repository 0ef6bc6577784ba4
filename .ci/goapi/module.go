package main

import (
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
)

// module imports the packages of a module and of its dependencies, as the compiler left them.
type module struct {
	types.Importer
	path string
	// public lists the packages that other modules can import.
	public []string
}

func loadModule(dir string) (*module, error) {
	list := exec.Command("go", "list", "-export", "-deps", "-f", "{{.ImportPath}}|{{.Name}}|{{if not .DepOnly}}{{.Module.Path}}{{end}}|{{.Export}}", "./...")
	list.Dir, list.Stderr = dir, os.Stderr
	listing, err := list.Output()
	if err != nil {
		return nil, fmt.Errorf("building %s: %w", dir, err)
	}
	m, compiled := &module{}, map[string]string{}
	for line := range strings.Lines(string(listing)) {
		fields := strings.SplitN(strings.TrimSpace(line), "|", 4)
		path, name, owner := fields[0], fields[1], fields[2]
		compiled[path] = fields[3]
		if owner != "" && name != "main" && compiled[path] != "" && !isInternal(path) {
			m.path, m.public = owner, append(m.public, path)
		}
	}
	slices.Sort(m.public)
	m.Importer = importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) {
		if compiled[path] == "" {
			return nil, fmt.Errorf("the module no longer depends on %s", path)
		}
		return os.Open(compiled[path])
	})
	return m, nil
}

func isInternal(path string) bool { return strings.Contains(path+"/", "/internal/") }

func (m *module) owns(p *types.Package) bool { return strings.HasPrefix(p.Path()+"/", m.path+"/") }
