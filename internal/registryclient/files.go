package registryclient

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/klamm/klamm/internal/schema"
	"github.com/klamm/klamm/internal/schema/avro"
	"github.com/klamm/klamm/internal/schema/jsonschema"
	"github.com/klamm/klamm/internal/schema/protobuf"
	"github.com/klamm/klamm/internal/textfile"
)

var (
	typeByExtension = map[string]schema.Type{".avsc": schema.Avro, ".proto": schema.Protobuf, ".json": schema.JSON}
	importsOf       = map[schema.Type]func(text string) ([]string, error){
		schema.Avro: avro.Imports, schema.Protobuf: protobuf.Imports, schema.JSON: jsonschema.Imports,
	}
)

// Load reads a schema's file and those that it imports, and checks that each is valid.
// Without a language it goes by the file's extension.
func Load(path string, language schema.Type, importPaths []string) (*Document, error) {
	return load(path, "", language, importPaths)
}

// LoadInline is [Load] for a schema whose text stands inside another file, from whose directory it imports.
func LoadInline(path, text string, language schema.Type, importPaths []string) (*Document, error) {
	return load(path, text, language, importPaths)
}

func load(path, inline string, language schema.Type, importPaths []string) (*Document, error) {
	guessed := language == ""
	if language = cmp.Or(language, typeByExtension[strings.ToLower(filepath.Ext(path))]); importsOf[language] == nil {
		if guessed {
			return nil, fmt.Errorf("%s does not end in .avsc, .proto or .json\nname its type with --type avro, protobuf or json", path)
		}
		return nil, fmt.Errorf("the type must be avro, protobuf or json, not %q", language)
	}
	for _, directory := range importPaths {
		if info, err := os.Stat(directory); err != nil || !info.IsDir() {
			return nil, fmt.Errorf("the import path %s is not a directory", directory)
		}
	}
	l := loader{
		finder: finder{language: language, root: path, importPaths: importPaths, definitions: map[string]map[string][]definition{}},
		inline: inline, loaded: map[string]*Document{}, names: map[string]*Document{}, subjects: map[string]*Document{},
	}
	d, err := l.load(path)
	if err != nil && guessed && language == schema.JSON {
		text, _ := textfile.Read(path) // a file that cannot be read is no Avro
		if names, _ := avro.Definitions(text); len(names) > 0 {
			return nil, fmt.Errorf("%w\na .json file is read as JSON Schema; for Avro, pass --type avro", err)
		}
	}
	return d, err
}

type loader struct {
	finder
	budget
	// inline, if set, stands for the text of the root.
	inline string
	// loaded goes by absolute path. The other two keep a name, or a subject, from meaning two files.
	loaded, names, subjects map[string]*Document
	// open holds the files whose imports are being read, the outermost first.
	open []string
}

func (l *loader) load(path string) (*Document, error) {
	key := absolute(path)
	if d := l.loaded[key]; d != nil {
		return d, nil
	}
	if at := slices.IndexFunc(l.open, func(open string) bool { return absolute(open) == key }); at >= 0 {
		return nil, fmt.Errorf("%s imports %s, and a registry's references cannot form a cycle\nmove what they share into one file", strings.Join(l.open[at:], " imports "), path)
	}
	text := l.inline
	if text == "" || path != l.root {
		var err error
		if text, err = textfile.Read(path); err != nil {
			return nil, err
		}
	}
	if strings.TrimSpace(text) == "" { // Protobuf would take it for a schema with no messages
		return nil, fmt.Errorf("%s is empty", path)
	}
	d := &Document{Origin: path, language: l.language, text: text}
	if err := l.spend(d, len(l.open)); err != nil {
		return nil, err
	}
	l.open = append(l.open, path)
	if err := l.loadImports(d); err != nil {
		return nil, err
	}
	l.open, l.loaded[key] = l.open[:len(l.open)-1], d
	return d, validate(d)
}

func (l *loader) loadImports(d *Document) error {
	names, err := importsOf[l.language](d.text)
	if err != nil {
		return invalid(d, err)
	}
	files, err := l.find(d.Origin, names)
	if err != nil {
		return err
	}
	for _, file := range files {
		imported, err := l.load(file.path)
		if err != nil {
			return err
		}
		imported.subject = cmp.Or(imported.subject, file.subject)
		if other := cmp.Or(l.names[file.name], imported); other != imported {
			return fmt.Errorf("the import %q means both %s and %s, but a schema has one reference for each name", file.name, other.Origin, imported.Origin)
		}
		if other := cmp.Or(l.subjects[imported.subject], imported); other != imported {
			return fmt.Errorf("%s and %s would share the subject %q\npass a directory that holds both with --import-path", other.Origin, imported.Origin, imported.subject)
		}
		l.names[file.name], l.subjects[imported.subject] = imported, imported
		d.imports = append(d.imports, namedImport{file.name, imported})
	}
	return nil
}

// validate lets bytes that are not UTF-8 pass only where they make no difference, as in a comment.
func validate(d *Document) error {
	parsed, err := d.parse()
	if err != nil {
		return invalid(d, err)
	}
	if textfile.Valid(d.text) {
		return nil
	}
	other := *d
	other.text = strings.ReplaceAll(d.text, string(utf8.RuneError), "?")
	if again, err := other.parse(); err != nil || again.Canonical() != parsed.Canonical() {
		return notUTF8(d)
	}
	return nil
}

func invalid(d *Document, cause error) error {
	err := fmt.Errorf("%s is not a valid %s schema: %w", d.Origin, d.language, cause)
	if !textfile.Valid(d.text) {
		return fmt.Errorf("%w\n%w", err, notUTF8(d))
	}
	return err
}

func notUTF8(d *Document) error {
	before, _, _ := strings.Cut(d.text, string(utf8.RuneError))
	return fmt.Errorf("%s:%d has bytes that are not UTF-8, or U+FFFD in their place; save the file as UTF-8", d.Origin, 1+strings.Count(before, "\n"))
}

func absolute(path string) string {
	full, _ := filepath.Abs(path) // it fails only without a working directory, and then so does reading
	return cmp.Or(full, path)
}
