package sasl

import (
	"fmt"
	"os"
	"strings"

	"github.com/klamm/klamm/broker/internal/config"
)

// module is one login module of a JAAS configuration:
//
//	org.example.SomeLoginModule required name="value" other=value;
//
// A file groups modules in sections: Name { module... };
type module struct {
	class   string
	options map[string]string
}

// jaasOptions returns the options of the module that serves a mechanism on a
// listener, or nil if there is none.
func jaasOptions(settings *config.Settings, listener, mechanism string) (map[string]string, error) {
	class := loginModules[mechanism]
	own := settings.ForListener(listener, mechanism)
	path := settings.String("java.security.auth.login.config")
	if path == "" || own.IsSetForListener("sasl.jaas.config") {
		scanner := jaasScanner{text: own.String("sasl.jaas.config")}
		modules := scanner.modules()
		if err := scanner.end(); err != nil {
			return nil, fmt.Errorf("sasl.jaas.config for %s: %w", mechanism, err)
		}
		options := optionsOf(modules, class)
		if options == nil && own.IsSetForListener("sasl.jaas.config") {
			return nil, fmt.Errorf("sasl.jaas.config for %s must name the module %s", mechanism, class)
		}
		return options, nil
	}

	text, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("java.security.auth.login.config: %w", err)
	}
	sections, err := parseJAASFile(string(text))
	if err != nil {
		return nil, fmt.Errorf("JAAS file %s: %w", path, err)
	}
	modules, ok := sections[strings.ToLower(listener)+".KafkaServer"]
	if !ok {
		modules = sections["KafkaServer"]
	}
	return optionsOf(modules, class), nil
}

// optionsOf merges the modules of a class; the first to give an option wins.
func optionsOf(modules []module, class string) (options map[string]string) {
	for _, m := range modules {
		if m.class != class {
			continue
		}
		if options == nil {
			options = make(map[string]string)
		}
		for name, value := range m.options {
			if _, given := options[name]; !given {
				options[name] = value
			}
		}
	}
	return options
}

func parseJAASFile(text string) (map[string][]module, error) {
	s := jaasScanner{text: text}
	sections := make(map[string][]module)
	for s.atWord() {
		name := s.word("a section's name")
		s.expect('{')
		sections[name] = s.modules()
		s.expect('}')
		s.expect(';')
	}
	return sections, s.end()
}

// jaasScanner stops at its first error. Errors give a position and never the
// text, which holds passwords.
type jaasScanner struct {
	text string
	at   int
	err  error
}

const (
	jaasSpace       = " \t\r\n\f"
	jaasPunctuation = "{};="
)

func (s *jaasScanner) modules() (modules []module) {
	for s.atWord() {
		m := module{class: s.word("a login module")}
		switch strings.ToLower(s.word("a flag")) {
		case "required", "requisite", "sufficient", "optional":
		default:
			s.fail("the flag required, requisite, sufficient or optional")
		}
		m.options = s.options()
		s.expect(';')
		modules = append(modules, m)
	}
	return modules
}

func (s *jaasScanner) options() map[string]string {
	options := make(map[string]string)
	for s.atWord() {
		name := s.word("an option's name")
		s.expect('=')
		options[name] = s.word("an option's value")
	}
	return options
}

func (s *jaasScanner) fail(expected string) {
	if s.err == nil {
		before := s.text[:s.at]
		s.err = fmt.Errorf("expected %s at line %d, column %d", expected, strings.Count(before, "\n")+1, s.at-strings.LastIndexByte(before, '\n'))
	}
	s.at = len(s.text)
}

// skip passes white space and comments, and reports whether any text is left.
func (s *jaasScanner) skip() bool {
	for {
		rest := strings.TrimLeft(s.text[s.at:], jaasSpace)
		s.at = len(s.text) - len(rest)
		switch {
		case strings.HasPrefix(rest, "//"):
			_, rest, _ = strings.Cut(rest, "\n")
		case strings.HasPrefix(rest, "/*"):
			_, rest, _ = strings.Cut(rest[2:], "*/")
		default:
			return rest != ""
		}
		s.at = len(s.text) - len(rest)
	}
}

func (s *jaasScanner) atWord() bool {
	return s.skip() && strings.IndexByte(jaasPunctuation, s.text[s.at]) < 0
}

func (s *jaasScanner) expect(mark byte) {
	if !s.skip() || s.text[s.at] != mark {
		s.fail(fmt.Sprintf("%q", mark))
		return
	}
	s.at++
}

func (s *jaasScanner) word(expected string) string {
	if !s.atWord() {
		s.fail(expected)
		return ""
	}
	rest := s.text[s.at:]
	if rest[0] == '"' || rest[0] == '\'' {
		return s.quoted(rest)
	}
	size := strings.IndexAny(rest, jaasSpace+jaasPunctuation+`"'`)
	if size < 0 {
		size = len(rest)
	}
	s.at += size
	return rest[:size]
}

func (s *jaasScanner) quoted(rest string) string {
	var word strings.Builder
	for i := 1; i < len(rest) && rest[i] != '\n'; i++ {
		char := rest[i]
		if char == rest[0] {
			s.at += i + 1
			return word.String()
		}
		if char == '\\' && i+1 < len(rest) {
			i++
			char = rest[i]
			if escape := strings.IndexByte("abfnrtv", char); escape >= 0 {
				char = "\a\b\f\n\r\t\v"[escape]
			}
		}
		word.WriteByte(char)
	}
	s.fail("a closing quote for the value")
	return ""
}

func (s *jaasScanner) end() error {
	if s.skip() {
		s.fail("the end")
	}
	return s.err
}
