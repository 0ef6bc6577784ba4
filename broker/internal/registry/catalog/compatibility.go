package catalog

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"
)

// checkTimeout bounds the comparison of a schema with all the versions before it.
const checkTimeout = 5 * time.Second

// comparison is one direction of one pair of schemas.
type comparison struct {
	with *stored
	// backward says that the new schema is the reader.
	backward bool
}

// Check returns the reasons why a schema is not compatible with a version of a
// subject, or, if number is 0, with those that the subject's level names.
func (s *State) Check(ctx context.Context, subject string, number int32, submitted Submission, visible Visible) ([]string, error) {
	versions := s.newestFirst(subject, false)
	if number != 0 {
		only := s.version(subject, number, false)
		if only == nil && number != Latest {
			return nil, Errorf(VersionNotFound, "Version %d not found.", number)
		}
		versions = where(versions, func(v *Version) bool { return v == only })
	}
	c, config := candidate{visible: visible}, s.ConfigInEffect(subject)
	if err := c.prepare(s, subject, submitted.Schema, submitted.Normalize, false); err != nil {
		return nil, err
	}
	if err := c.checkText(config.validatesNewSchemas()); err != nil {
		return nil, err
	}
	// The metadata decides the compatibility group, so it must be what registering would give.
	c.Schema = inherit(c.Schema, s.version(subject, Latest, false), config)
	return c.incompatibilities(ctx, s, versions, config)
}

// incompatibilities stops at the first of the versions, which come newest first, that the candidate does not suit.
func (c *candidate) incompatibilities(ctx context.Context, s *State, versions iter.Seq[*Version], config Config) ([]string, error) {
	direction, transitive := strings.CutSuffix(config.Level, "_TRANSITIVE")
	if direction == "NONE" {
		return nil, nil
	}
	ctx, cancel := context.WithTimeoutCause(ctx, checkTimeout,
		Errorf(InvalidSchema, "Invalid schema: comparing it with the subject's versions takes longer than %v", checkTimeout))
	defer cancel()
	group, grouped := c.Metadata.Property(config.Group)
	for v := range versions {
		if own, ok := v.Metadata.Property(config.Group); config.Group != "" && (own != group || ok != grouped) {
			continue
		}
		var reasons []string
		for _, backward := range []bool{false, true} {
			if backward && direction == "FORWARD" || !backward && direction == "BACKWARD" {
				continue
			}
			found, err := c.compare(ctx, s, v, backward)
			if err != nil {
				return nil, err
			}
			reasons = append(reasons, found...)
		}
		if len(reasons) > 0 {
			// Tools pick these three out of the list, so they have Confluent's form.
			version, text := fmt.Sprintf("{oldSchemaVersion: %d}", v.Number), fmt.Sprintf("{oldSchema: '%.10000s'}", v.Text)
			level := fmt.Sprintf("{validateFields: 'false', compatibility: '%s'}", config.Level)
			if !s.ImportsVisible(v, c.visible) {
				return []string{errHiddenReason.Error(), version, level}, nil
			}
			return append(slices.Compact(reasons), version, text, level), nil
		}
		if !transitive {
			break
		}
	}
	return nil, nil
}

func (c *candidate) compare(ctx context.Context, s *State, v *Version, backward bool) ([]string, error) {
	if reasons, known := c.verdicts[comparison{v.stored, backward}]; known {
		return reasons, nil
	}
	if v.Type != c.Type {
		return []string{fmt.Sprintf("the new schema is of the type %s, and the old one of the type %.100s", c.Type, v.Type)}, nil
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	old, err := s.Parse(v)
	var reasons []string
	lead := "the new schema cannot read data of the old one: "
	switch {
	case err != nil:
	case backward:
		reasons, err = c.parsed.Incompatibilities(ctx, old)
	default:
		lead = "the old schema cannot read data of the new one: "
		reasons, err = old.Incompatibilities(ctx, c.parsed)
	}
	if err != nil {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		if !s.ImportsVisible(v, c.visible) {
			err = errHiddenReason
		}
		return nil, invalidSchema(fmt.Errorf("it cannot be compared with version %d: %w", v.Number, err))
	}
	for i := range reasons {
		reasons[i] = lead + reasons[i]
	}
	c.verdicts[comparison{v.stored, backward}] = reasons
	return reasons, nil
}
