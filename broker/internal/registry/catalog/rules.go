package catalog

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
)

const maxRuleNameBytes = 256

// RuleSet holds the rules that clients run on a schema's records. The registry only keeps them.
type RuleSet struct {
	Migration []Rule `json:"migrationRules,omitempty"`
	Domain    []Rule `json:"domainRules,omitempty"`
	Encoding  []Rule `json:"encodingRules,omitempty"`
	EnableAt  string `json:"enableAt,omitempty"`
}

// Rule is one condition or transformation.
type Rule struct {
	Name      string     `json:"name,omitempty"`
	Doc       string     `json:"doc,omitempty"`
	Kind      string     `json:"kind"`
	Mode      string     `json:"mode"`
	Type      string     `json:"type,omitempty"`
	Tags      []string   `json:"tags,omitempty"`
	Params    Properties `json:"params,omitempty"`
	Expr      string     `json:"expr,omitempty"`
	OnSuccess string     `json:"onSuccess,omitempty"`
	OnFailure string     `json:"onFailure,omitempty"`
	Disabled  bool       `json:"disabled"`
}

func (r *RuleSet) tidy() *RuleSet {
	if r == nil {
		return nil
	}
	each := func(rules []Rule) (tidied []Rule) {
		for _, rule := range rules {
			rule.Kind, rule.Mode = cmp.Or(rule.Kind, "TRANSFORM"), cmp.Or(rule.Mode, "WRITEREAD")
			rule.Tags, rule.Params = sortedSet(rule.Tags), union(rule.Params)
			tidied = append(tidied, rule)
		}
		return tidied
	}
	return &RuleSet{each(r.Migration), each(r.Domain), each(r.Encoding), r.EnableAt}
}

func (r *RuleSet) all() []Rule {
	if r == nil {
		return nil
	}
	return slices.Concat(r.Migration, r.Domain, r.Encoding)
}

// HasType reports whether some rule is of a type, such as CEL.
func (r *RuleSet) HasType(ruleType string) bool {
	return slices.ContainsFunc(r.all(), func(rule Rule) bool { return rule.Type == ruleType })
}

// overlay returns r's rules followed by top's, which replace those of the same name.
func (r *RuleSet) overlay(top *RuleSet) *RuleSet {
	if r == nil {
		return top
	}
	if top == nil {
		return r
	}
	each := func(below, above []Rule) (rules []Rule) {
		replaced := map[string]bool{}
		for _, rule := range above {
			replaced[rule.Name] = true
		}
		for _, rule := range below {
			if !replaced[rule.Name] {
				rules = append(rules, rule)
			}
		}
		return append(rules, above...)
	}
	return &RuleSet{each(r.Migration, top.Migration), each(r.Domain, top.Domain), each(r.Encoding, top.Encoding), cmp.Or(top.EnableAt, r.EnableAt)}
}

// check takes a tidied set. Confluent's registry would skip a record with a word that it does not know.
func (r *RuleSet) check() error {
	if r == nil {
		return nil
	}
	if !slices.Contains([]string{"", "ALL", "CLIENT", "GATEWAY", "SERVER", "NONE"}, r.EnableAt) {
		return Errorf(InvalidRuleSet, "Invalid rule set: enableAt is %.100q, not ALL, CLIENT, GATEWAY, SERVER or NONE", r.EnableAt)
	}
	seen := map[string]bool{}
	for i, rule := range r.all() {
		modes := []string{"WRITE", "READ", "WRITEREAD"}
		if i < len(r.Migration) {
			modes = []string{"UPGRADE", "DOWNGRADE", "UPDOWN"}
		}
		var fault string
		switch {
		case !isRuleName(rule.Name):
			fault = "needs a name of up to 256 letters, digits, _ and -, that begins with a letter or _"
		case seen[rule.Name]:
			fault = "has the name of an earlier one"
		case rule.Type == "":
			fault = "needs a type"
		case rule.Kind != "TRANSFORM" && rule.Kind != "CONDITION":
			fault = "needs the kind TRANSFORM or CONDITION"
		case !slices.Contains(modes, rule.Mode):
			fault = "needs one of the modes " + strings.Join(modes, ", ")
		case rule.Mode != modes[2] && strings.Contains(rule.OnSuccess+rule.OnFailure, ","):
			fault = "has two actions, which only the mode " + modes[2] + " can use"
		default:
			seen[rule.Name] = true
			continue
		}
		return Errorf(InvalidRuleSet, "Invalid rule set: rule %.300q %s", rule.Name, fault)
	}
	return nil
}

func isRuleName(name string) bool {
	for at, c := range name {
		if !unicode.IsLetter(c) && c != '_' && (at == 0 || !unicode.IsDigit(c) && c != '-') {
			return false
		}
	}
	return name != "" && len(name) <= maxRuleNameBytes
}

func (r *RuleSet) appendDigested(data []byte) []byte {
	if r == nil {
		return data
	}
	data = append(data, 1)
	for _, rule := range r.all() {
		data = appendAll(appendAll(data, rule.Name, rule.Doc, rule.Kind, rule.Mode, rule.Type), rule.Tags...)
		data = appendAll(appendPairs(data, rule.Params), rule.Expr, rule.OnSuccess, rule.OnFailure)
		if rule.Disabled {
			data = append(data, 1)
		}
	}
	return appendAll(data, r.EnableAt)
}
