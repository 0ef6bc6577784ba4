package monitoring

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
)

var (
	// A selector is a word that no parenthesis follows, with any matchers.
	selectorPattern = regexp.MustCompile(`\b([a-z_]\w*)(\{[^}]*\}|\()?`)
	matcherPattern  = regexp.MustCompile(`(\w+)(=~|!~|!=|=)"([^"]*)"`)
	groupingPattern = regexp.MustCompile(`\b(?:by|on|without|ignoring) \(([^)]*)\)`)
	templatePattern = regexp.MustCompile(`\{\{ *(\w+) *\}\}`)
)

// unknownNames lists the metrics, labels and label values of a query that Prometheus has not
// scraped. PromQL itself takes any name, and answers with nothing.
func (p prometheus) unknownNames(t *testing.T, q query) (unknown []string) {
	var labels []string
	for _, match := range slices.Concat(groupingPattern.FindAllStringSubmatch(q.Expr, -1), templatePattern.FindAllStringSubmatch(q.LegendFormat, -1)) {
		labels = append(labels, strings.Split(match[1], ", ")...)
	}
	for _, selector := range selectorPattern.FindAllStringSubmatch(groupingPattern.ReplaceAllString(q.Expr, "("), -1) {
		metric := selector[1]
		if selector[2] == "(" || slices.Contains([]string{"and", "or", "unless", "sum", "min", "max"}, metric) {
			continue
		}
		wanted := []string{metric}
		for _, label := range labels {
			wanted = append(wanted, fmt.Sprintf(`%s{%s!=""}`, metric, label))
		}
		for _, matcher := range matcherPattern.FindAllStringSubmatch(selector[2], -1) {
			wanted = append(wanted, fmt.Sprintf(`%s{%s!=""}`, metric, matcher[1]))
			for value := range strings.SplitSeq(matcher[3], "|") {
				// An error code has no series until it has occurred.
				if matcher[1] != "code" {
					wanted = append(wanted, fmt.Sprintf(`%s{%s=%q}`, metric, matcher[1], value))
				} else if !isErrorCode(value) {
					unknown = append(unknown, value)
				}
			}
		}
		for _, series := range wanted {
			if len(p.query(t, series)) == 0 {
				unknown = append(unknown, series)
			}
		}
	}
	return unknown
}

func isErrorCode(name string) bool {
	for code := int16(-1); code < 1000; code++ {
		if known := kerr.TypedErrorForCode(code); known != nil && known.Message == name {
			return true
		}
	}
	return false
}
