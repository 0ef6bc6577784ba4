package registryclient

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/klamm/klamm/internal/schema"
	"github.com/klamm/klamm/internal/schema/avro"
	"github.com/klamm/klamm/internal/textfile"
)

// finder finds the files that a schema imports.
type finder struct {
	language schema.Type
	// root is the file that the user named.
	root        string
	importPaths []string
	// definitions holds, for each directory that was searched, the files that define each name.
	definitions map[string]map[string][]definition
}

// importedFile is a file, with the name that its importer has for it and the subject where it belongs.
type importedFile struct{ name, path, subject string }

// definition is a file that defines an Avro type or a JSON Schema's $id. Outermost is the name of the file as a whole.
type definition struct{ path, outermost string }

// find returns the files for the names that one file imports.
func (f *finder) find(importer string, names []string) (files []importedFile, err error) {
	directories := slices.Concat([]string{filepath.Dir(importer), filepath.Dir(f.root)}, f.importPaths)
	if f.language == schema.Protobuf { // protoc, too, asks the import paths first
		directories = slices.Concat(f.importPaths, []string{filepath.Dir(f.root), filepath.Dir(importer)})
	}
	var nested []string
	add := func(name string, found []definition) error {
		switch {
		case len(found) == 0:
			return fmt.Errorf("%s refers to %q, which no file beside it or under an import path provides\ncheck the spelling, or name its directory with --import-path", importer, name)
		case len(found) > 1:
			return fmt.Errorf("%s refers to %q, which both %s and %s define", importer, name, found[0].path, found[1].path)
		}
		files = append(files, importedFile{name, found[0].path, found[0].outermost})
		return nil
	}
	for _, name := range names {
		found := f.byPath(directories, name)
		if found == nil {
			found = f.byDefinition(directories, name, true)
		}
		if found == nil && f.language == schema.Avro {
			nested = append(nested, name)
		} else if err := add(name, found); err != nil {
			return nil, err
		}
	}
	// An Avro type with no file of its own may come along with another import.
	for _, name := range nested {
		found := f.byDefinition(directories, name, false)
		if slices.ContainsFunc(found, func(d definition) bool {
			return slices.ContainsFunc(files, func(file importedFile) bool { return file.path == d.path })
		}) {
			continue
		}
		if err := add(name, found); err != nil {
			return nil, err
		}
	}
	return files, nil
}

// byPath finds a Protobuf import, or a $ref that is a relative path.
func (f *finder) byPath(directories []string, name string) []definition {
	relative := name
	if f.language == schema.JSON {
		uri, err := url.Parse(name)
		if err != nil || uri.IsAbs() {
			return nil
		}
		relative = uri.Path
	}
	for _, directory := range directories {
		file := filepath.Join(directory, filepath.FromSlash(relative))
		switch {
		case f.language == schema.Avro || !isRegular(file):
		case f.language == schema.Protobuf:
			return []definition{{file, name}}
		default:
			return []definition{{file, f.subjectOf(file, name)}}
		}
	}
	return nil
}

// subjectOf gives a JSON Schema the same subject, by whatever relative path it is reached.
func (f *finder) subjectOf(file, name string) string {
	if id := idOf(file); strings.Contains(id, ":") {
		return id
	}
	for _, directory := range append(slices.Clone(f.importPaths), filepath.Dir(f.root)) {
		if relative, err := filepath.Rel(absolute(directory), absolute(file)); err == nil && filepath.IsLocal(relative) {
			return filepath.ToSlash(relative)
		}
	}
	return path.Clean("/" + name)[1:]
}

// byDefinition returns the files that define a name, in the first directory that has any.
func (f *finder) byDefinition(directories []string, name string, outermost bool) []definition {
	if f.language == schema.Protobuf {
		return nil
	}
	for _, directory := range directories {
		if f.definitions[directory] == nil {
			f.definitions[directory] = f.search(directory)
		}
		found := slices.DeleteFunc(slices.Clone(f.definitions[directory][name]), func(d definition) bool { return outermost && d.outermost != name })
		if len(found) > 0 {
			return found
		}
	}
	return nil
}

// search reads the schemas in a directory, and below it if it is an import path. What it cannot read defines nothing.
func (f *finder) search(directory string) map[string][]definition {
	found, descends := map[string][]definition{}, slices.Contains(f.importPaths, directory)
	_ = fs.WalkDir(os.DirFS(directory), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && name != "." && (!descends || strings.HasPrefix(entry.Name(), ".")) {
			return fs.SkipDir
		}
		file, extension := filepath.Join(directory, name), path.Ext(name)
		if typeByExtension[strings.ToLower(extension)] != f.language && extension != filepath.Ext(f.root) || !isRegular(file) {
			return nil
		}
		var names []string
		if f.language == schema.JSON {
			names = []string{idOf(file)}
		} else if text, err := textfile.Read(file); err == nil {
			names, _ = avro.Definitions(text)
		}
		for _, defined := range names {
			found[defined] = append(found[defined], definition{file, names[0]})
		}
		return nil
	})
	return found
}

// idOf returns the $id of the JSON Schema in a file, if it has one. Draft 4 calls it id.
func idOf(file string) string {
	var keywords struct {
		ID     string `json:"$id"`
		Draft4 string `json:"id"`
	}
	text, _ := textfile.Read(file)
	_ = json.Unmarshal([]byte(text), &keywords)
	return strings.TrimSuffix(cmp.Or(keywords.ID, keywords.Draft4), "#")
}

func isRegular(file string) bool {
	info, err := os.Stat(file)
	return err == nil && info.Mode().IsRegular()
}
