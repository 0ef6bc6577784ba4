package trust

import (
	"crypto/x509"
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// Mapping holds ssl.principal.mapping.rules, of which the first that matches applies.
type Mapping []rule

// rule is DEFAULT if it has no pattern.
type rule struct {
	pattern  *regexp.Regexp
	template string
	recase   func(string) string
}

// ParseMapping reads rules of the forms DEFAULT and RULE:pattern/replacement/[L|U].
func ParseMapping(text string) (Mapping, error) {
	var mapping Mapping
	for {
		if text = strings.TrimLeft(text, ", \t\r\n"); text == "" {
			return mapping, nil
		}
		r, rest, err := cutRule(text)
		if err != nil {
			return nil, fmt.Errorf("ssl.principal.mapping.rules, at %q: %w", text, err)
		}
		mapping, text = append(mapping, r), rest
	}
}

func cutRule(text string) (r rule, rest string, err error) {
	if first, rest, _ := strings.Cut(text, ","); strings.TrimSpace(first) == "DEFAULT" {
		return rule{}, rest, nil
	}
	rest, isRule := strings.CutPrefix(text, "RULE:")
	pattern, rest, hasPattern := cutAtSlash(rest)
	replacement, rest, hasReplacement := cutAtSlash(rest)
	if !isRule || !hasPattern || !hasReplacement {
		return rule{}, "", errors.New("expected DEFAULT or RULE:pattern/replacement/")
	}
	if _, err := regexp.Compile(pattern); err != nil {
		return rule{}, "", err
	}
	if r.pattern, err = regexp.Compile("^(?:" + pattern + ")$"); err != nil {
		return rule{}, "", err
	}
	r.template = TemplateOf(replacement, r.pattern.NumSubexp())
	flag, rest, _ := strings.Cut(rest, ",")
	if strings.HasPrefix(flag, "L") {
		r.recase = strings.ToLower
	} else if strings.HasPrefix(flag, "U") {
		r.recase = strings.ToUpper
	}
	return r, rest, nil
}

// cutAtSlash cuts at the first slash that no backslash escapes.
func cutAtSlash(text string) (before, after string, found bool) {
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case '/':
			return text[:i], text[i+1:], true
		}
	}
	return text, "", false
}

// TemplateOf turns a replacement in Java's syntax into Go's. In Java a group's
// number ends where the next digit would name no group; one past the last is plain text.
func TemplateOf(replacement string, groups int) string {
	var out strings.Builder
	digitAt := func(i int) (int, bool) {
		if i < len(replacement) && '0' <= replacement[i] && replacement[i] <= '9' {
			return int(replacement[i] - '0'), true
		}
		return 0, false
	}
	for i := 0; i < len(replacement); i++ {
		group, numbered := digitAt(i + 1)
		switch char := replacement[i]; {
		case char == '$' && numbered && group <= groups:
			for i++; ; i++ {
				digit, ok := digitAt(i + 1)
				if !ok || group*10+digit > groups {
					break
				}
				group = group*10 + digit
			}
			fmt.Fprintf(&out, "${%d}", group)
		case strings.HasPrefix(replacement[i:], "${"):
			out.WriteByte('$')
		default:
			if char == '\\' && i+1 < len(replacement) {
				i++
			}
			out.WriteString(strings.ReplaceAll(replacement[i:i+1], "$", "$$"))
		}
	}
	return out.String()
}

// Principal returns the principal of a client that has shown a certificate.
func (m Mapping) Principal(certificate *x509.Certificate) (string, error) {
	subject, err := distinguishedName(certificate.RawSubject)
	if err != nil {
		return "", err
	}
	name, err := m.apply(subject)
	return "User:" + name, err
}

func (m Mapping) apply(subject string) (string, error) {
	for _, r := range m {
		if r.pattern == nil {
			return subject, nil
		}
		if match := r.pattern.FindStringSubmatchIndex(subject); match != nil {
			name := string(r.pattern.ExpandString(nil, r.template, subject, match))
			if r.recase != nil {
				name = r.recase(name)
			}
			return name, nil
		}
	}
	return "", fmt.Errorf("none of ssl.principal.mapping.rules matches the subject %q", subject)
}
