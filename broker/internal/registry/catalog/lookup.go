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
	canonical [sha256.Size]byte
	// resolved is an Avro schema with its imports written into it, as Java's serializers send it.
	resolved [sha256.Size]byte
}

func (s *State) fingerprintsOf(v *Version) *fingerprints {
	if known := v.fingerprints.Load(); known != nil {
		return known
	}
	computed := new(fingerprints)
	// A schema that does not parse here is found by its exact text alone.
	if parsed, err := s.Parse(v); err == nil {
		computed.canonical = sha256.Sum256([]byte(parsed.Canonical()))
		if v.Type == schema.Avro && len(v.References) > 0 {
			if text, err := parsed.Format("resolved"); err == nil {
				computed.resolved = sha256.Sum256([]byte(text))
			}
		}
	}
	v.fingerprints.Store(computed)
	return computed
}

// find returns the first of some versions that holds a prepared schema, or nil. An exact match comes before any other.
func (s *State) find(ctx context.Context, versions iter.Seq[*Version], wanted Schema) (*Version, error) {
	for v := range versions {
		if v.equal(wanted) {
			return v, nil
		}
	}
	digest := sha256.Sum256([]byte(wanted.Text))
	for v := range versions {
		sameReferences := slices.Equal(v.References, wanted.References)
		if v.Type != wanted.Type || !sameReferences && len(wanted.References) > 0 {
			continue
		}
		if sameReferences && v.Text == wanted.Text && v.hasContract(wanted) {
			return v, nil
		}
		if v.fingerprints.Load() == nil && ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		if known := s.fingerprintsOf(v); (sameReferences && known.canonical == digest || !sameReferences && known.resolved == digest) && v.hasContract(wanted) {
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
	for name := range s.inEachContext(subject) {
		versions := s.newestFirst(name, deleted)
		if first(versions) == nil {
			continue
		}
		c, config := candidate{visible: visible}, s.ConfigInEffect(name)
		if err := c.prepare(s, name, submitted.Schema, submitted.Normalize || isTrue(config.Normalize), true); err != nil {
			if name == subject {
				invalid = err
			}
			continue
		}
		for _, wanted := range []Schema{c.Schema, inherit(c.Schema, s.version(name, Latest, false), config)} {
			if v, err := s.find(ctx, versions, wanted); v != nil || err != nil {
				return v, err
			}
		}
	}
	return nil, cmp.Or(invalid, s.missing(subject, deleted, SchemaNotFound, "Schema"))
}
