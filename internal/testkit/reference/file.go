package reference

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"
)

const (
	titleMark     = "== "
	recordingMark = "  > "
	// A step or a recording goes on in the lines that follow it with this indent.
	continuation = "    "
)

// File is a file of scripts.
type File struct {
	Path    string
	Scripts []*Script

	lines []sourceLine
}

// sourceLine is a line that a person wrote, with its continuations.
type sourceLine struct {
	text string
	step *step
}

// Load reads the scripts of a setup from the scripts directory.
func Load(scripts fs.FS, setup *Setup) ([]*File, error) {
	paths, err := fs.Glob(scripts, path.Join(setup.Name, "*.txt"))
	if err != nil {
		return nil, err
	}
	files := make([]*File, len(paths))
	for i, name := range paths {
		text, err := fs.ReadFile(scripts, name)
		if err != nil {
			return nil, err
		}
		if files[i], err = Parse(name, string(text)); err != nil {
			return nil, err
		}
	}
	return files, nil
}

// Parse reads the text of a file of scripts.
func Parse(name, text string) (*File, error) {
	file := &File{Path: name}
	lines := strings.Split(strings.TrimRight(strings.ReplaceAll(text, "\r\n", "\n"), "\n"), "\n")
	for start, end := 0, 0; start < len(lines); start = end {
		end = start + 1
		for end < len(lines) && strings.HasPrefix(lines[end], continuation) {
			end++
		}
		if err := file.parseLines(start+1, lines[start:end]); err != nil {
			return nil, fmt.Errorf("%s:%d: %w", name, start+1, err)
		}
	}
	return file, nil
}

func (f *File) parseLines(number int, lines []string) error {
	source := sourceLine{text: strings.Join(lines, "\n")}
	text := strings.TrimSpace(strings.ReplaceAll(source.text, "\n"+continuation, " "))
	switch {
	case text == "" || text[0] == '#':
	case strings.HasPrefix(text, titleMark):
		f.Scripts = append(f.Scripts, &Script{Title: text[len(titleMark):], Path: f.Path, limits: everyVersion})
	case len(f.Scripts) == 0:
		return errors.New("a script starts with its title: == what it shows")
	case text[0] == '>':
		last := f.lines[len(f.lines)-1].step
		if last == nil {
			return errors.New("a recording belongs under a step")
		}
		recorded, err := parseRecording(strings.TrimSpace(text[1:]))
		last.recordings = append(last.recordings, recorded)
		return err
	default:
		script := f.Scripts[len(f.Scripts)-1]
		before := len(script.steps)
		if err := script.parseLine(number, text); err != nil {
			return err
		}
		if len(script.steps) > before {
			source.step = script.steps[before]
		}
	}
	f.lines = append(f.lines, source)
	return nil
}

// String returns the file as it was written, with its present recordings.
func (f *File) String() string {
	var text strings.Builder
	for _, line := range f.lines {
		text.WriteString(line.text + "\n")
		if line.step == nil {
			continue
		}
		for _, recorded := range line.step.recordings {
			text.WriteString(wrap(recordingMark, recorded.String()))
		}
	}
	return text.String()
}

// wrap breaks text between words into lines that fit a wide editor.
func wrap(line, text string) string {
	const width = 140
	var wrapped strings.Builder
	for i, word := range split(text, " ") {
		if i > 0 && len(line)+len(word) >= width {
			wrapped.WriteString(strings.TrimRight(line, " ") + "\n")
			line = continuation
		}
		line += word + " "
	}
	return wrapped.String() + strings.TrimRight(line, " ") + "\n"
}
