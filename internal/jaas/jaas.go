// Package jaas reads JAAS configurations, for the broker and for the command
// line. A setting such as sasl.jaas.config holds login modules:
//
//	org.example.SomeLoginModule required name="value" other=value;
//
// A file groups them in sections: Name { module... };
// Errors give a position and never the text, which holds passwords.
package jaas

import (
	"fmt"
	"strings"

	"github.com/klamm/klamm/internal/jvm"
	"github.com/klamm/klamm/internal/textfile"
)

// Module is one login module.
type Module struct {
	Class   string
	Options map[string]string
}

// ParseModules reads a setting. As in Kafka, ${...} is plain text there.
func ParseModules(text string) ([]Module, error) {
	s := scanner{text: text, punctuation: ";="}
	modules := s.modules()
	return modules, s.end()
}

// ParseOptions reads NAME="VALUE" pairs that belong to no module.
func ParseOptions(text string) (map[string]string, error) {
	s := scanner{text: text, punctuation: ";="}
	options := s.options()
	return options, s.end()
}

// ReadFile returns the modules of each section of a file. As in Java, each
// ${NAME} in a value is replaced with that system property, which must be set.
func ReadFile(path string, properties jvm.Properties) (map[string][]Module, error) {
	text, err := textfile.Read(path)
	if err != nil {
		return nil, fmt.Errorf("java.security.auth.login.config: %w", err)
	}
	sections, err := parseFile(text, properties)
	if err != nil {
		return nil, fmt.Errorf("JAAS file %s: %w", path, err)
	}
	return sections, nil
}

func parseFile(text string, properties jvm.Properties) (map[string][]Module, error) {
	s := scanner{text: text, punctuation: "{};=", expand: properties.Expand}
	sections := make(map[string][]Module)
	for s.atWord() {
		name := s.word("a section's name")
		if _, repeated := sections[name]; repeated {
			s.failAt(s.wordStart, "an earlier section has the name of the one")
		}
		s.expect('{')
		sections[name] = s.modules()
		s.expect('}')
		s.expect(';')
	}
	return sections, s.end()
}

func (s *scanner) modules() (modules []Module) {
	for s.atWord() {
		module := Module{Class: s.word("a login module")}
		switch strings.ToLower(s.word("a flag")) {
		case "required", "requisite", "sufficient", "optional":
		default:
			s.fail("the flag required, requisite, sufficient or optional")
		}
		module.Options = s.options()
		s.expect(';')
		modules = append(modules, module)
	}
	return modules
}

func (s *scanner) options() map[string]string {
	options := make(map[string]string)
	for s.atWord() {
		name := s.word("an option's name")
		s.expect('=')
		value := s.word("an option's value")
		if s.expand != nil && s.err == nil {
			var err error
			if value, err = s.expand(value); err != nil {
				s.err, s.at = fmt.Errorf("%s: %w", s.position(s.wordStart), err), len(s.text)
			}
		}
		options[name] = value
	}
	return options
}
