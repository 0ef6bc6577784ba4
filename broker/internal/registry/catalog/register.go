package catalog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

func (d *Decision) register(ctx context.Context, s *State) (Plan, error) {
	c, submitted, subject := &d.candidate, d.Submission, d.Subject
	if err := cmp.Or(checkSubject(subject), submitted.RuleSet.tidy().check()); err != nil {
		return Plan{}, err
	}
	config, previous := s.ConfigInEffect(subject), s.version(subject, Latest, false)
	importing := s.ModeInEffect(subject) == Import
	if strings.TrimSpace(submitted.Text) == "" && previous != nil && !importing {
		// Such a request changes only the metadata or the rules.
		submitted.Type, submitted.Text, submitted.References = previous.Type, previous.Text, previous.References
	}
	if err := c.prepare(s, subject, submitted.Schema, !importing && (submitted.Normalize || isTrue(config.Normalize)), importing); err != nil {
		return Plan{}, err
	}

	// Serializers register their schema at every start, which must work in any mode.
	var forms []Schema
	if importing || !config.addsToSchemas() {
		forms = append(forms, c.Schema)
	}
	if inherited := inherit(c.Schema, previous, config); !importing && (len(forms) == 0 || !inherited.equal(c.Schema)) {
		if c.Schema = inherited; submitted.Version == 0 {
			forms = append(forms, inherited)
		}
	}
	// A number without an id is a claim to be the one who writes that version, so it fails if the version exists.
	suitable := where(s.newestFirst(subject, false), func(v *Version) bool {
		return (submitted.ID == nil || *submitted.ID == v.ID) &&
			(submitted.Version == 0 || submitted.Version == Latest && v == previous || submitted.Version == v.Number && submitted.ID != nil)
	})
	for _, form := range forms {
		if v, err := c.find(ctx, s, suitable, form); err != nil {
			return Plan{}, err
		} else if v != nil {
			return Plan{Result: v.result()}, nil
		}
	}

	if err := cmp.Or(c.checkText(!importing && config.validatesNewSchemas()), s.checkRegisterMode(subject, submitted.ID != nil)); err != nil {
		return Plan{}, err
	}
	if !importing && !d.Force {
		reasons, err := c.incompatibilities(ctx, s, s.newestFirst(subject, false), config)
		if err != nil {
			return Plan{}, err
		}
		if len(reasons) > 0 {
			return Plan{}, Errorf(IncompatibleSchema, "Schema being registered is incompatible with an earlier schema for subject %.300q, details: [%.30000s]",
				subject, strings.Join(reasons, ", "))
		}
	}
	number, err := s.numberFor(subject, submitted.Version, importing)
	if err != nil {
		return Plan{}, err
	}
	content := c.Schema
	if !importing && d.recordsNumber(content, previous) {
		content.Metadata = content.Metadata.overlay(&Metadata{Properties: map[string]string{versionProperty: strconv.Itoa(int(number))}})
	}
	v := &Version{Subject: subject, Number: number, stored: &stored{Schema: content, GUID: content.guid()}}
	if err := d.assignID(ctx, s, v); err != nil {
		return Plan{}, err
	}
	return s.add(v)
}

// recordsNumber reports whether a new version gets its number as a property:
// if the client chose one, or the property is there or would have been inherited.
func (d *Decision) recordsNumber(content Schema, previous *Version) bool {
	_, has := content.Metadata.Property(versionProperty)
	if !has && previous != nil && d.Submission.Metadata == nil {
		_, has = previous.Metadata.Property(versionProperty)
	}
	return has || d.Submission.Version != 0
}

func (v *Version) result() Result {
	return Result{ID: v.ID, Version: v.Number, Schema: &v.Schema, GUID: v.GUID}
}

func (s *State) checkRegisterMode(subject string, withID bool) error {
	if err := s.checkWritable(subject); err != nil {
		return err
	}
	switch mode := s.ModeInEffect(subject); {
	case withID && mode != Import:
		return Errorf(NotPermitted, "Subject %.300s is not in import mode, so the request must not give an id", subject)
	case !withID && mode != ReadWrite:
		return Errorf(NotPermitted, "Subject %.300s is not in read-write mode, but in %.100s; an import must give the id", subject, mode)
	}
	return nil
}

func (s *State) numberFor(subject string, asked int32, importing bool) (int32, error) {
	var last int32
	if newest := first(s.newestFirst(subject, true)); newest != nil {
		last = newest.Number
	}
	switch {
	case asked > 0 && importing:
		return asked, nil
	case last == math.MaxInt32:
		return 0, invalidSchema(errors.New("the subject has reached the highest version number"))
	case asked > 0 && asked != last+1:
		return 0, invalidSchema(fmt.Errorf("it asks for version %d, and the subject's next is %d", asked, last+1))
	}
	return last + 1, nil
}

// assignID gives a new version the id that it asks for, the one that its schema already has, or the next.
func (d *Decision) assignID(ctx context.Context, s *State, v *Version) error {
	context := ContextOf(v.Subject)
	if asked := d.Submission.ID; asked != nil {
		v.ID = *asked
		holder := first(s.WithID(context, v.ID))
		if holder == nil {
			return nil
		}
		same, err := d.candidate.find(ctx, s, slices.Values([]*Version{holder}), v.Schema)
		if same == nil {
			return cmp.Or(err, Errorf(NotPermitted, "Overwrite new schema with id %d is not permitted: another schema has it", v.ID))
		}
		v.stored = holder.stored
		return nil
	}
	if twin := first(where(s.WithGUID(v.GUID), func(other *Version) bool { return ContextOf(other.Subject) == context && other.equal(v.Schema) })); twin != nil {
		v.ID = twin.ID
		return nil
	}
	if s.MaxID(context) == math.MaxInt32 {
		return Errorf(NotPermitted, "The context has given out its highest id")
	}
	v.ID = s.MaxID(context) + 1
	return nil
}

// add returns the plan that stores a version.
func (s *State) add(v *Version) (Plan, error) {
	plan, context := Plan{Result: v.result()}, ContextOf(v.Subject)
	if replaced := s.exactly(v.Subject, v.Number); replaced != nil && replaced.ID != v.ID {
		if !replaced.Deleted || first(s.ReferencedBy(replaced)) != nil {
			return Plan{}, Errorf(NotPermitted, "Version %d of subject '%.300s' holds another schema, which is still in use", v.Number, v.Subject)
		}
		plan.Records = append(plan.Records, s.maxIDRecord(context))
	}
	if _, known := s.contexts.Get(context); !known && context != "" {
		plan.Records = append(plan.Records, record(keyOfContext(context), contextValue{defaultTenant, ContextName(context)}))
	}
	plan.Records = append(plan.Records, v.record())
	// As in Confluent's registry, a schema that returns takes the place of its soft-deleted versions.
	for old := range s.withIDIn(v.Subject, v.ID) {
		if old.Deleted && old.Number < v.Number && first(s.ReferencedBy(old)) == nil {
			plan.Records = append(plan.Records, s.tombstones(versionKey(old.Subject, old.Number))...)
		}
	}
	return plan, nil
}
