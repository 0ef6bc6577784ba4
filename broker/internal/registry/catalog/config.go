package catalog

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
)

const defaultLevel = "BACKWARD"

var levels = []string{"NONE", "BACKWARD", "FORWARD", "FULL", "BACKWARD_TRANSITIVE", "FORWARD_TRANSITIVE", "FULL_TRANSITIVE"}

// Config is the settings of a subject or of a context. What is empty is not set.
type Config struct {
	Alias              string    `json:"alias,omitempty"`
	AliasForDeks       string    `json:"aliasForDeks,omitempty"`
	Normalize          *bool     `json:"normalize,omitempty"`
	ValidateFields     *bool     `json:"validateFields,omitempty"`
	ValidateNewSchemas *bool     `json:"validateNewSchemas,omitempty"`
	ValidateRules      *bool     `json:"validateRules,omitempty"`
	Level              string    `json:"compatibilityLevel,omitempty"`
	Policy             string    `json:"compatibilityPolicy,omitempty"`
	Group              string    `json:"compatibilityGroup,omitempty"`
	DefaultMetadata    *Metadata `json:"defaultMetadata,omitempty"`
	OverrideMetadata   *Metadata `json:"overrideMetadata,omitempty"`
	DefaultRuleSet     *RuleSet  `json:"defaultRuleSet,omitempty"`
	OverrideRuleSet    *RuleSet  `json:"overrideRuleSet,omitempty"`
}

// ConfigPatch holds fields of a [Config], by their names in JSON. A null unsets one.
type ConfigPatch map[string]json.RawMessage

func (c Config) tidy() *Config {
	c.Level, c.Policy = strings.ToUpper(c.Level), strings.ToUpper(c.Policy)
	c.DefaultMetadata, c.OverrideMetadata = c.DefaultMetadata.tidy(), c.OverrideMetadata.tidy()
	c.DefaultRuleSet, c.OverrideRuleSet = c.DefaultRuleSet.tidy(), c.OverrideRuleSet.tidy()
	return &c
}

func (c Config) addsToSchemas() bool {
	return cmp.Or(c.DefaultMetadata, c.OverrideMetadata) != nil || cmp.Or(c.DefaultRuleSet, c.OverrideRuleSet) != nil
}

func (c Config) validatesNewSchemas() bool {
	return c.ValidateNewSchemas == nil || *c.ValidateNewSchemas
}

func isTrue(flag *bool) bool { return flag != nil && *flag }

// scopes returns where a subject or a context gets its settings from, the nearest first.
func scopes(scope string) []string {
	if scope == globalContext {
		return []string{scope}
	}
	return slices.Compact([]string{scope, ContextOf(scope), globalContext})
}

// ConfigInEffect returns the config that holds for a subject or a context. The
// nearest one counts, and inherits what it leaves unset, but for an alias and what is added to schemas.
func (s *State) ConfigInEffect(scope string) Config {
	var c Config
	found := false
	for _, name := range scopes(scope) {
		wider, ok := s.configs.Get(name)
		if !ok {
			continue
		}
		if !found {
			c, found = *wider, true
		}
		c.Level, c.Policy, c.Group = cmp.Or(c.Level, wider.Level), cmp.Or(c.Policy, wider.Policy), cmp.Or(c.Group, wider.Group)
		c.Normalize, c.ValidateFields = cmp.Or(c.Normalize, wider.Normalize), cmp.Or(c.ValidateFields, wider.ValidateFields)
		c.ValidateNewSchemas, c.ValidateRules = cmp.Or(c.ValidateNewSchemas, wider.ValidateNewSchemas), cmp.Or(c.ValidateRules, wider.ValidateRules)
	}
	c.Level = cmp.Or(c.Level, defaultLevel)
	return c
}

// Config returns what is set on a subject or a context itself, with the level that is in effect.
func (s *State) Config(scope string) (Config, error) {
	var c Config
	if own, ok := s.configs.Get(scope); ok {
		c = *own
	} else if scope != "" && scope != globalContext {
		return c, Errorf(ConfigNotSet, "Subject '%.300s' has no compatibility of its own; add defaultToGlobal=true for the one in effect", scope)
	}
	c.Level = s.ConfigInEffect(scope).Level
	return c, nil
}

// Dealias returns the subject that another is an alias of, or else that one itself.
func (s *State) Dealias(subject string) string {
	if c, ok := s.configs.Get(subject); ok && c.Alias != "" && Unqualified(subject) != "" {
		return Beside(subject, c.Alias)
	}
	return subject
}

// Aliases returns the aliases that [HasPrefix] accepts, by the subject that they stand for.
func (s *State) Aliases(prefix string) map[string][]string {
	aliases := map[string][]string{}
	for _, alias := range s.configs.Keys() {
		if subject := s.Dealias(alias); subject != alias && HasPrefix(alias, prefix) {
			aliases[subject] = append(aliases[subject], alias)
		}
	}
	return aliases
}

func (s *State) setConfig(scope string, patch ConfigPatch) (Plan, error) {
	var asked Config
	if err := json.Unmarshal(encode(patch), &asked); err != nil {
		return Plan{}, Errorf(InvalidCompatibility, "Invalid config: %.300v", err)
	}
	if err := cmp.Or(checkScope(scope), asked.tidy().check(), s.checkWritable(scope)); err != nil {
		return Plan{}, err
	}
	var fields ConfigPatch
	var updated Config
	old, _ := s.configs.Get(scope)
	// Both are known to fit by now.
	_ = json.Unmarshal(encode(old), &fields)
	_ = json.Unmarshal(encode(union(fields, patch)), &updated)
	config := updated.tidy()
	return Plan{[]Record{record(key{Type: configKey, Subject: scope}, configValue{scope, *config})}, Result{Config: config}}, nil
}

func (c *Config) check() error {
	var unsupported string
	switch {
	case c.Level != "" && !slices.Contains(levels, c.Level):
		return Errorf(InvalidCompatibility, "Invalid compatibility level %.100q: choose one of %s", c.Level, strings.Join(levels, ", "))
	case c.Policy != "" && c.Policy != "STRICT":
		unsupported = "a compatibilityPolicy other than STRICT"
	case isTrue(c.ValidateFields):
		unsupported = "validateFields"
	case isTrue(c.ValidateRules):
		unsupported = "validateRules"
	default:
		return cmp.Or(checkScope(Normalize(c.Alias)), c.DefaultRuleSet.check(), c.OverrideRuleSet.check())
	}
	return Errorf(NotPermitted, "Klamm's registry does not support %s", unsupported)
}

func (s *State) deleteConfig(scope string) (Plan, error) {
	old, err := s.Config(scope)
	if err != nil {
		return Plan{}, subjectNotFound(scope)
	}
	return Plan{s.unset(configKey, scope), Result{Config: &old}}, s.checkWritable(scope)
}

// unset returns the tombstones for a config or a mode, if it is set.
func (s *State) unset(keyType, scope string) []Record {
	_, hasConfig := s.configs.Get(scope)
	_, hasMode := s.modes.Get(scope)
	if keyType == configKey && !hasConfig || keyType == modeKey && !hasMode {
		return nil
	}
	return s.tombstones(key{Type: keyType, Subject: scope})
}
