package catalog

import (
	"cmp"
	"context"
	"crypto/sha256"
	"iter"
	"reflect"
	"slices"
	"strconv"

	"github.com/klamm/klamm/internal/schema"
)

// fingerprints are digests of the other texts that mean a stored schema. They
// outlast the parsed schema in the cache, so a search parses no version twice.
type fingerprints struct {
	// canonical differs from the stored text if another registry wrote that.
	canonical, normalized [sha256.Size]byte
	// resolved is the normal form of an Avro schema with its imports written into it, as Java's serializers send it.
	resolved [sha256.Size]byte
}

func fingerprint(text string) [sha256.Size]byte { return sha256.Sum256([]byte(text)) }

func (s *State) fingerprintsOf(v *Version) *fingerprints {
	if known := v.fingerprints.Load(); known != nil {
		return known
	}
	computed := new(fingerprints)
	// A schema that does not parse here is found by its exact text alone.
	if parsed, err := s.Parse(v); err == nil {
		computed.canonical, computed.normalized = fingerprint(parsed.Canonical()), fingerprint(parsed.Normalized())
		if v.Type == schema.Avro && len(v.References) > 0 {
			text, _ := parsed.Format("resolved") // an empty text does not parse
			if whole, err := s.parser.parse(v.Type, schema.Source{Text: text, Registered: true}); err == nil {
				computed.resolved = fingerprint(whole.Normalized())
			}
		}
	}
	v.fingerprints.Store(computed)
	return computed
}

// find returns the first of some versions that holds wanted, or nil. That is the candidate's
// schema, with any metadata and rules. An exact match comes before any other.
func (c *candidate) find(ctx context.Context, s *State, versions iter.Seq[*Version], wanted Schema) (*Version, error) {
	if v := first(where(versions, func(v *Version) bool { return v.equal(wanted) })); v != nil || c.parsed == nil {
		return v, nil
	}
	text, normalized := fingerprint(wanted.Text), fingerprint(c.parsed.Normalized())
	references := normalizedReferences(wanted.References)
	for v := range versions {
		if v.Type != wanted.Type || !v.hasContract(wanted) {
			continue
		}
		sameReferences := slices.Equal(v.References, wanted.References) ||
			c.byNormalForm && slices.Equal(normalizedReferences(v.References), references)
		if !sameReferences && len(references) > 0 {
			continue
		}
		if sameReferences && v.Text == wanted.Text {
			return v, nil
		}
		if v.fingerprints.Load() == nil && ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		known := s.fingerprintsOf(v)
		if known.resolved == normalized && !sameReferences ||
			sameReferences && (known.canonical == text || c.byNormalForm && known.normalized == normalized) {
			return v, nil
		}
	}
	return nil, nil
}

// hasContract reports whether a version has a schema's metadata and rules. The
// version property may be missing on either side.
func (v *Version) hasContract(wanted Schema) bool {
	own, other := v.Metadata, wanted.Metadata
	_, hasNumber := own.Property(versionProperty)
	number, wantsNumber := other.Property(versionProperty)
	if hasNumber != wantsNumber {
		if wantsNumber && number != strconv.Itoa(int(v.Number)) {
			return false
		}
		own, other = own.withoutVersion(), other.withoutVersion()
	}
	return reflect.DeepEqual(own, other) && reflect.DeepEqual(v.RuleSet, wanted.RuleSet)
}

// LookUp returns the version of a subject, or of its namesake in another context, that holds a schema.
func (s *State) LookUp(ctx context.Context, subject string, submitted Submission, deleted bool, visible Visible) (*Version, error) {
	var invalid error
	c := candidate{visible: visible}
	for name := range s.inEachContext(subject) {
		versions := s.newestFirst(name, deleted)
		if first(versions) == nil {
			continue
		}
		config := s.ConfigInEffect(name)
		normalize := submitted.Normalize || isTrue(config.Normalize)
		err := c.prepare(s, name, submitted.Schema, normalize, true)
		if name == subject {
			if invalid = err; err == nil {
				invalid = c.checkText(false)
			}
		}
		if err != nil {
			continue
		}
		// The stored text may have been normalized by another registry, or not at all.
		compiled, ok := c.parsed.(schema.Compiled)
		c.byNormalForm = c.byNormalForm || normalize || ok && compiled.StandsForText()
		for _, wanted := range []Schema{c.Schema, inherit(c.Schema, s.version(name, Latest, false), config)} {
			if v, err := c.find(ctx, s, versions, wanted); v != nil || err != nil {
				return v, err
			}
		}
	}
	return nil, cmp.Or(invalid, s.missing(subject, deleted, SchemaNotFound, "Schema"))
}
