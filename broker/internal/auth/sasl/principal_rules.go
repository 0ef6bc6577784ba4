package sasl

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/klamm/klamm/broker/internal/auth/trust"
	"github.com/klamm/klamm/internal/kerberos"
	"github.com/klamm/klamm/internal/setting"
)

// principalRules turn a Kerberos principal into a user. The first that applies decides.
type principalRules []principalRule

// principalRule is DEFAULT, or RULE:[components:format](filter)s/pattern/replacement/g/L.
type principalRule struct {
	isDefault  bool
	components int
	// format has $0 for the realm, and $1 and $2 for the components.
	format          string
	filter, pattern *regexp.Regexp // either may be nil
	template        string
	everywhere      bool
	recase          func(string) string
}

var ruleSyntax = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^RULE:\[(?P<components>\d+):(?P<format>[^\]]*)\](?:\((?P<filter>[^)]*)\))?` +
		`(?:s/(?P<pattern>[^/]*)/(?P<replacement>[^/]*)/(?P<everywhere>g)?)?/?(?P<case>[LU])?$`)
})

var formatParameter = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\$\d*`) })

func parsePrincipalRules(texts []string) (rules principalRules, err error) {
	for _, text := range texts {
		rule, err := parsePrincipalRule(text)
		if err != nil {
			return nil, fmt.Errorf("%s has %q: %w", setting.SASLKerberosPrincipalToLocalRules, text, err)
		}
		rules = append(rules, rule)
	}
	return rules, nil
}

func parsePrincipalRule(text string) (rule principalRule, err error) {
	if text == "DEFAULT" {
		return principalRule{isDefault: true}, nil
	}
	match := ruleSyntax().FindStringSubmatchIndex(text)
	if match == nil {
		return rule, errors.New("a rule is DEFAULT or RULE:[N:FORMAT](FILTER)s/PATTERN/REPLACEMENT/, with commas between rules and none within one")
	}
	part := func(name string) (string, bool) {
		if at := 2 * ruleSyntax().SubexpIndex(name); match[at] >= 0 {
			return text[match[at]:match[at+1]], true
		}
		return "", false
	}
	components, _ := part("components")
	if rule.components, err = strconv.Atoi(components); err != nil {
		return rule, err
	}
	rule.format, _ = part("format")
	for _, parameter := range formatParameter().FindAllString(rule.format, -1) {
		if index, err := strconv.Atoi(parameter[1:]); err != nil || index > rule.components {
			return rule, fmt.Errorf("its format may have $0 to $%d, and has %s", rule.components, parameter)
		}
	}
	if filter, given := part("filter"); given {
		if rule.filter, err = regexp.Compile("^(?:" + filter + ")$"); err != nil {
			return rule, err
		}
	}
	if pattern, given := part("pattern"); given {
		if rule.pattern, err = regexp.Compile(pattern); err != nil {
			return rule, err
		}
		replacement, _ := part("replacement")
		rule.template = trust.TemplateOf(replacement, rule.pattern.NumSubexp())
	}
	_, rule.everywhere = part("everywhere")
	switch letter, _ := part("case"); letter {
	case "L":
		rule.recase = strings.ToLower
	case "U":
		rule.recase = strings.ToUpper
	}
	return rule, nil
}

func (rules principalRules) userOf(principal kerberos.Principal, defaultRealm string) (string, error) {
	parameters := append([]string{principal.Realm}, principal.Components...)
	hasSeparator := func(text string) bool { return strings.ContainsAny(text, "/@") }
	// WELLKNOWN/ANONYMOUS is whoever asks the KDC for it, with no password.
	if count := len(principal.Components); count < 1 || count > 2 || slices.ContainsFunc(parameters, hasSeparator) || parameters[1] == "WELLKNOWN" {
		return "", fmt.Errorf("the principal %q is anonymous, or is neither NAME@REALM nor NAME/HOST@REALM", principal.String())
	}
	for _, rule := range rules {
		if user, applies := rule.apply(parameters, defaultRealm); applies && (user == "" || hasSeparator(user)) {
			return "", fmt.Errorf("%s turns %q into a name that is empty or has a / or an @", setting.SASLKerberosPrincipalToLocalRules, principal.String())
		} else if applies {
			return user, nil
		}
	}
	return "", fmt.Errorf("none of %s applies to %q", setting.SASLKerberosPrincipalToLocalRules, principal.String())
}

func (r principalRule) apply(parameters []string, defaultRealm string) (user string, applies bool) {
	if r.isDefault {
		return parameters[1], parameters[0] == defaultRealm
	}
	if len(parameters)-1 != r.components {
		return "", false
	}
	user = formatParameter().ReplaceAllStringFunc(r.format, func(parameter string) string {
		index, _ := strconv.Atoi(parameter[1:]) // parsing has checked it
		return parameters[index]
	})
	switch {
	case r.filter != nil && !r.filter.MatchString(user):
		return "", false
	case r.pattern == nil:
	case r.everywhere:
		user = r.pattern.ReplaceAllString(user, r.template)
	default:
		if match := r.pattern.FindStringSubmatchIndex(user); match != nil {
			user = string(r.pattern.ExpandString([]byte(user[:match[0]]), r.template, user, match)) + user[match[1]:]
		}
	}
	if r.recase != nil {
		user = r.recase(user)
	}
	return user, true
}
