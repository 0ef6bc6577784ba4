package registryclient

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/klamm/klamm/internal/schema"
)

// compareTimeout bounds the comparison of two schemas.
const compareTimeout = 10 * time.Second

// Compatibility is the level in effect for a subject, or with no subject for the registry.
type Compatibility struct {
	Subject   string                `json:"subject,omitempty"`
	Level     sr.CompatibilityLevel `json:"level"`
	Inherited bool                  `json:"inherited"`
}

// Compatibility returns the level of a subject, of a context, or for "" of the registry.
func (r *Registry) Compatibility(ctx context.Context, subject string) (Compatibility, error) {
	own := r.client.Compatibility(ctx, subject)[0]
	if subject == "" || own.Level != 0 || own.Err != nil && !isNotFound(own.Err) {
		return Compatibility{subject, own.Level, false}, explain(ctx, own.Err)
	}
	config, err := r.configInEffect(ctx, subject)
	return Compatibility{subject, config.Level, true}, err
}

func (r *Registry) configInEffect(ctx context.Context, subject string) (sr.CompatibilityResult, error) {
	config := r.client.Compatibility(sr.WithParams(ctx, sr.DefaultToGlobal), subject)[0]
	if isNotFound(config.Err) || config.Err == nil && config.Level == 0 {
		config = r.client.Compatibility(ctx)[0]
	}
	return config, explain(ctx, config.Err)
}

// SetCompatibility sets the level of a subject, of a context, or for "" of the registry.
func (r *Registry) SetCompatibility(ctx context.Context, subject string, level sr.CompatibilityLevel) error {
	return explain(ctx, r.client.SetCompatibility(ctx, sr.SetCompatibility{Level: level}, subject)[0].Err)
}

// ResetCompatibility removes the config of a subject, of a context, or for "" of the registry.
func (r *Registry) ResetCompatibility(ctx context.Context, subject string) error {
	return explain(ctx, r.client.ResetCompatibility(ctx, subject)[0].Err)
}

// compareLocally applies a subject's level as a registry does, and stops at the newest version that the file does not suit.
func (r *Registry) compareLocally(ctx context.Context, subject string, file *Document) ([]string, error) {
	numbers, err := r.Versions(ctx, subject)
	if isNotFound(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	config, err := r.configInEffect(ctx, subject)
	if err != nil || config.Level == sr.CompatNone {
		return nil, err
	}
	direction, transitive := strings.CutSuffix(config.Level.String(), "_TRANSITIVE")
	var group string
	for i, number := range slices.Backward(numbers) {
		old, err := r.Get(ctx, Version{subject, number})
		if err != nil {
			return nil, err
		}
		// A file has no metadata, so it takes that of the latest version, as the config amends it.
		if i == len(numbers)-1 {
			group = cmp.Or(property(config.OverrideMetadata, config.Group), property(old.SchemaMetadata, config.Group), property(config.DefaultMetadata, config.Group))
		}
		if property(old.SchemaMetadata, config.Group) != group {
			continue
		}
		stored, err := r.newFetcher().document(ctx, old, 0)
		if err != nil {
			return nil, err
		}
		reasons, err := compare(ctx, stored, file, direction)
		if err != nil {
			return nil, fmt.Errorf("it cannot be compared with version %d: %w", number, err)
		} else if len(reasons) > 0 {
			return append(reasons, fmt.Sprintf("compared with version %d, at the level %s", number, config.Level)), nil
		} else if !transitive {
			break
		}
	}
	return nil, nil
}

func property(metadata *sr.SchemaMetadata, name string) string {
	if metadata == nil {
		return ""
	}
	return metadata.Properties[name]
}

func compare(ctx context.Context, stored, file *Document, direction string) (reasons []string, err error) {
	if stored.language != file.language {
		return []string{fmt.Sprintf("the new schema is of the type %s, and the old one of the type %s", file.language, stored.language)}, nil
	}
	older, err := stored.parse()
	if err != nil {
		return nil, err
	}
	newer, err := file.parse()
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, compareTimeout)
	defer cancel()
	for _, way := range []struct {
		skippedBy, lead string
		reader, writer  schema.Schema
	}{
		{"FORWARD", "the new schema cannot read data of the old one: ", newer, older},
		{"BACKWARD", "the old schema cannot read data of the new one: ", older, newer},
	} {
		if direction == way.skippedBy {
			continue
		}
		found, err := way.reader.Incompatibilities(ctx, way.writer)
		if err != nil {
			return nil, err
		}
		for _, reason := range found {
			reasons = append(reasons, way.lead+reason)
		}
	}
	return reasons, nil
}
