package catalog

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// A context is a registry within the registry, with subjects and ids of its own.
// Here its name is the prefix that its subjects have: ":.NAME:", or empty for the
// default context. Such a prefix alone names the context's config and mode.
const (
	// AllContexts begins a prefix that is sought in every context.
	AllContexts = ":*:"
	// globalContext holds no subjects, only the config and mode that every context inherits.
	globalContext = ":.__GLOBAL:"

	maxSubjectBytes = 4096
)

// Normalize gives a subject or a context the one spelling under which it is stored.
func Normalize(subject string) string {
	if strings.HasPrefix(subject, ":.") && ContextOf(subject) == "" {
		subject += ":"
	}
	return strings.TrimPrefix(subject, ":.:")
}

// ContextOf returns the context of a subject.
func ContextOf(subject string) string {
	if !strings.HasPrefix(subject, ":.") {
		return ""
	}
	if end := strings.IndexByte(subject[1:], ':'); end >= 0 {
		return subject[:end+2]
	}
	return ""
}

// Unqualified returns a subject without its context.
func Unqualified(subject string) string { return subject[len(ContextOf(subject)):] }

// Beside returns the subject that a reference or an alias in another subject means.
func Beside(parent, subject string) string {
	if subject = Normalize(subject); ContextOf(subject) != "" {
		return subject
	}
	return ContextOf(parent) + subject
}

// ContextName returns a context as the API lists it: ".NAME", or "." for the default one.
func ContextName(context string) string {
	if context == "" {
		return "."
	}
	return strings.Trim(context, ":")
}

// ContextNamed is the reverse of [ContextName]. The dot is optional, and so are colons around the name.
func ContextNamed(name string) string {
	return Normalize(":." + strings.TrimPrefix(strings.Trim(name, ":"), ".") + ":")
}

// checkScope refuses a name that neither a subject nor a context may have.
func checkScope(subject string) error {
	switch name := Unqualified(subject); {
	case len(subject) > maxSubjectBytes:
		return Errorf(InvalidSubject, "Invalid subject %.100q: it is longer than %d bytes", subject, maxSubjectBytes)
	case !utf8.ValidString(subject) || strings.ContainsFunc(subject, unicode.IsControl):
		return Errorf(InvalidSubject, "Invalid subject %.300q: it has a control character, or is not UTF-8", subject)
	case name == "__GLOBAL" || name == "__EMPTY" || strings.HasPrefix(name, AllContexts) || strings.HasPrefix(name, ":."):
		return Errorf(InvalidSubject, "Invalid subject %.300q: the name is reserved", subject)
	}
	return nil
}

func checkSubject(subject string) error {
	if Unqualified(subject) == "" || ContextOf(subject) == globalContext {
		return Errorf(InvalidSubject, "Invalid subject %.300q: it names a context, or one that holds no subjects", subject)
	}
	return checkScope(subject)
}
