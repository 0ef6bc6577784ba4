package protobuf

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/bufbuild/protocompile/linker"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"

	"github.com/klamm/klamm/internal/schema"
)

// compiler compiles one schema, and each of its imports when it is first needed.
type compiler struct {
	texts    map[string]string
	files    map[string]*compiledFile
	registry *protoregistry.Files
	symbols  *linker.Symbols
	// importing is the chain of imports that leads to the present file.
	importing []string
	// extensionNames counts the extensions seen so far, under every way to write their names.
	extensionNames map[string]int
	tokens         int
	// registered spares the file the check of its standard options, which Confluent's
	// registry does not make. Imports are always spared, since a registry has stored them.
	registered bool
}

func newCompiler(source schema.Source) (*compiler, error) {
	c := &compiler{
		texts:          map[string]string{},
		files:          map[string]*compiledFile{},
		registry:       &protoregistry.Files{},
		symbols:        &linker.Symbols{},
		extensionNames: map[string]int{},
		registered:     source.Registered,
	}
	for _, imported := range source.Imports {
		c.texts[imported.Name] = imported.Text
	}
	if source.Size() > schema.MaxBytes {
		return nil, errTooLong()
	}
	return c, nil
}

func (c *compiler) compile(name, text string) (*compiledFile, error) {
	serialized, err := decodeSerialized(text)
	if err != nil {
		return nil, err
	}
	if serialized != nil {
		if text, err = c.printSerialized(name, serialized); err != nil {
			return nil, err
		}
	}
	source, err := parseText(name, text)
	if err != nil {
		return nil, err
	}
	if c.tokens += source.tokens; c.tokens > maxTokens {
		return nil, tooComplex("a schema with its imports may have %d tokens", maxTokens)
	}
	file, err := c.link(source)
	if err == nil {
		file.wasSerialized = serialized != nil
	}
	return file, err
}

// load gives an imported file, or nil if there is none of that name.
func (c *compiler) load(name string) (file *compiledFile, err error) {
	if file := c.files[name]; file != nil {
		return file, nil
	}
	switch {
	case slices.Contains(c.importing, name):
		return nil, tooComplex("%q imports itself", name)
	case len(c.importing) >= schema.MaxDepth:
		return nil, tooComplex("imports may be nested %d deep", schema.MaxDepth)
	}
	c.importing = append(c.importing, name)
	defer func() { c.importing = c.importing[:len(c.importing)-1] }()

	if text, ok := c.texts[name]; ok {
		file, err = c.compile(name, text)
	} else if text := builtInText(name); text != "" {
		file, err = c.compile(name, text)
	} else if descriptor := wellKnownFile(name); descriptor != nil {
		file, err = c.adopt(descriptor)
	}
	if err != nil {
		return nil, fmt.Errorf("import %q: %w", name, err)
	}
	c.files[name] = file
	return file, nil
}

// adopt takes a file that is compiled into the program.
func (c *compiler) adopt(descriptor protoreflect.FileDescriptor) (*compiledFile, error) {
	if descriptor.Imports().Len() > 0 {
		// It is compiled again, because a reference may have replaced one of its imports.
		text, err := c.printSerialized(descriptor.Path(), protodesc.ToFileDescriptorProto(descriptor))
		if err != nil {
			return nil, err
		}
		return c.compile(descriptor.Path(), text)
	}
	linked, err := linker.NewFile(descriptor, nil)
	if err != nil {
		return nil, err
	}
	return &compiledFile{descriptor: descriptor, linked: linked}, libraryError(c.registry.RegisterFile(descriptor))
}

// importedFiles are those of a file's imports that exist.
type importedFiles []*compiledFile

func (c *compiler) loadImports(names []string) (importedFiles, error) {
	var files importedFiles
	for _, name := range names {
		file, err := c.load(name)
		if err != nil {
			return nil, err
		}
		if file != nil {
			files = append(files, file)
		}
	}
	if files.paths() > maxVisibleFiles {
		return nil, tooComplex("a file may see %d others through its imports", maxVisibleFiles)
	}
	return files, nil
}

// paths counts the files that these imports make visible, each as often as it can be reached.
func (files importedFiles) paths() int {
	count := len(files)
	for _, file := range files {
		count += file.publicPaths
	}
	return count
}

func (files importedFiles) linked() linker.Files {
	linked := make(linker.Files, len(files))
	for i, file := range files {
		linked[i] = file.linked
	}
	return linked
}

func (files importedFiles) registerVisible(registry *protoregistry.Files) error {
	for _, file := range files {
		if _, err := registry.FindFileByPath(file.descriptor.Path()); err == nil {
			continue
		}
		if err := errors.Join(registry.RegisterFile(file.descriptor), file.public.registerVisible(registry)); err != nil {
			return err
		}
	}
	return nil
}

// libraryError drops the prefix of Go's Protobuf library, which varies on purpose from build to build.
func libraryError(err error) error {
	if err == nil {
		return nil
	}
	text := strings.TrimLeft(strings.TrimPrefix(err.Error(), "proto:"), " \u00a0")
	// The library has no error value for its RecursionLimit.
	if strings.HasPrefix(text, "exceeded max") {
		return tooComplex("messages may be nested %d deep", schema.MaxDepth)
	}
	return errors.New(text)
}
