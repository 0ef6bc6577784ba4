package catalog

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/klamm/klamm/internal/schema"
)

// Submission is a schema as a client sends it, to register it, to look it up or to test it.
type Submission struct {
	Schema
	// ID is the one that the schema must get, if it is imported.
	ID *int32
	// Version is the number that it must get, [Latest] for the next, or 0 if any version that holds it will do.
	Version int32
	// Normalize has it stored and sought in its normal form, even if the config does not ask for that.
	Normalize bool
}

// candidate is a submitted schema, parsed, with what it has been compared to so far.
type candidate struct {
	visible Visible

	// Schema is in the form in which it would be stored.
	Schema
	source schema.Source
	// invalid is why it cannot be a new schema. It may still be one that another
	// registry has accepted, and parsed is nil only if it cannot be read even as that.
	invalid error
	parsed  schema.Schema
	// byNormalForm has it match stored schemas that differ from it in ways that mean nothing.
	byNormalForm bool
	// verdicts holds the reasons why it cannot read a stored schema, or be read by it.
	verdicts map[comparison][]string
}

// prepare parses a submission for a subject, unless that was done with the same imports
// before. References to soft-deleted versions pass only if toDeleted is set.
// A fault in the text is left for [candidate.checkText].
func (c *candidate) prepare(s *State, subject string, submitted Schema, normalize, toDeleted bool) error {
	submitted = submitted.tidy()
	submitted.References = slices.Clone(submitted.References)
	if strings.TrimSpace(submitted.Text) == "" {
		return invalidSchema(errors.New("the schema is empty"))
	}
	if slices.ContainsFunc(submitted.References, func(r Reference) bool { return r.Name == "" || r.Subject == "" || r.Version == 0 }) {
		return invalidSchema(errors.New("each reference needs a name, a subject and a version"))
	}
	source, err := (&resolver{state: s, visible: c.visible}).source(subject, submitted)
	if err != nil {
		return invalidSchema(err)
	}
	for i, reference := range submitted.References {
		v := s.version(Beside(subject, reference.Subject), reference.Version, true)
		if v.Deleted && !toDeleted {
			return invalidSchema(fmt.Errorf("it refers to version %d of the subject %.300q, which is deleted", v.Number, v.Subject))
		}
		submitted.References[i].Version = v.Number
	}
	if c.Type != submitted.Type || c.source.Text != source.Text || !slices.Equal(c.source.Imports, source.Imports) {
		c.source, c.verdicts = source, map[comparison][]string{}
		if c.parsed, c.invalid = s.parser.parse(submitted.Type, source); c.invalid != nil && !errors.Is(c.invalid, schema.ErrTooComplex) {
			source.Registered = true
			c.parsed, _ = s.parser.parse(submitted.Type, source)
		}
	}
	// Confluent's registry always compares Avro schemas by their structure.
	c.Schema, c.byNormalForm = submitted, submitted.Type == schema.Avro
	switch {
	case c.parsed == nil:
	case normalize:
		c.Text, c.References = c.parsed.Normalized(), normalizedReferences(c.References)
	default:
		c.Text = c.parsed.Canonical()
	}
	return nil
}

// checkText fails if the text cannot be read or, with asNew, if it breaks a rule for new schemas.
func (c *candidate) checkText(asNew bool) error {
	if c.parsed == nil || asNew && c.invalid != nil {
		return invalidSchema(c.invalid)
	}
	return nil
}

// normalizedReferences returns them in Confluent's order, on which a schema's GUID depends.
func normalizedReferences(references []Reference) []Reference {
	return slices.Compact(slices.SortedStableFunc(slices.Values(references), func(a, b Reference) int {
		return cmp.Or(cmp.Compare(a.Subject, b.Subject), cmp.Compare(a.Version, b.Version))
	}))
}

// inherit returns the schema with the metadata and the rules that it gets from
// a config and, if it brings none of its own, from the version before it.
func inherit(own Schema, previous *Version, config Config) Schema {
	if previous != nil && own.Metadata == nil {
		own.Metadata = previous.Metadata
		if _, numbered := own.Metadata.Property(versionProperty); numbered {
			own.Metadata = own.Metadata.withoutVersion()
		}
	}
	if previous != nil && own.RuleSet == nil {
		own.RuleSet = previous.RuleSet
	}
	own.Metadata = config.DefaultMetadata.overlay(own.Metadata).overlay(config.OverrideMetadata)
	own.RuleSet = config.DefaultRuleSet.overlay(own.RuleSet).overlay(config.OverrideRuleSet)
	return own
}
