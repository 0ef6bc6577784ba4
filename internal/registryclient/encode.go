package registryclient

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr"

	"github.com/klamm/klamm/internal/schema"
	"github.com/klamm/klamm/internal/schema/protobuf"
	"github.com/klamm/klamm/internal/schema/serde"
)

// Encoder turns JSON into the keys or values of one schema.
type Encoder struct {
	// Version is the one that is used, also where the latest was asked for.
	Version Version

	schema   schema.Schema
	language schema.Type
	id       int32
	message  []int
}

// Encode replaces the JSON in one part of a record with its schema's id and its encoding.
// Its error names the field that does not fit.
func (e *Encoder) Encode(record *kgo.Record, part Part) error {
	payload, err := e.schema.Encode(*part.Of(record), e.message)
	if err != nil {
		return err
	}
	*part.Of(record) = serde.Frame(e.id, e.language, e.message, payload)
	// Readers would take an id in a header over the new prefix.
	record.Headers = slices.DeleteFunc(record.Headers, part.isHeader)
	return nil
}

// Encoders makes encoders, and keeps them.
type Encoders struct {
	registry *Registry
	cache    cache[Label, *Encoder]
}

// NewEncoders asks the registry nothing yet.
func (r *Registry) NewEncoders() *Encoders { return &Encoders{registry: r} }

// For returns the encoder for a label's subject and version, the latest if it has none. The id counts only
// without a subject, since another registry has other ids. The message is by default the schema's first.
func (e *Encoders) For(ctx context.Context, label Label) (*Encoder, error) {
	if known := e.cache.entries[label]; known != nil {
		return known, nil
	}
	var found sr.SubjectSchema
	var err error
	if label.Subject != "" {
		found, err = e.registry.Get(ctx, Version{label.Subject, label.Version})
	} else {
		found, err = e.registry.byID(ctx, serde.ID{Number: int32(label.ID)}, "")
	}
	if err == nil {
		err = e.registry.refuseTransforms(ctx, found)
	}
	if err != nil {
		return nil, err
	}
	fetcher := e.registry.newFetcher()
	document, err := fetcher.document(ctx, found, 0)
	if err != nil {
		return nil, err
	}
	encoder, err := document.Encoder(Version{found.Subject, found.Version}, found.ID, label.Message)
	if err != nil {
		return nil, err
	}
	e.cache.put(label, encoder, fetcher.bytes)
	return encoder, nil
}

// Encoder returns the encoder for a schema that has, or is to have, a version and an id.
func (d *Document) Encoder(version Version, id int, message string) (_ *Encoder, err error) {
	encoder := &Encoder{Version: version, language: d.language, id: int32(id)}
	if encoder.schema, err = d.parse(); err != nil {
		return nil, fmt.Errorf("%s cannot be read: %w", version, err)
	}
	if message != "" {
		if encoder.message, err = findMessage(protobuf.Messages(encoder.schema), message); err != nil {
			return nil, fmt.Errorf("%s %w", version, err)
		}
	}
	return encoder, nil
}

// findMessage takes a full name, or the end of just one.
func findMessage(messages []protobuf.Message, name string) (indexes []int, err error) {
	var all, matches []string
	for _, message := range messages {
		if message.Name == name {
			return message.Indexes, nil
		}
		if all = append(all, message.Name); strings.HasSuffix(message.Name, "."+name) {
			indexes, matches = message.Indexes, append(matches, message.Name)
		}
	}
	switch {
	case len(all) == 0:
		return nil, fmt.Errorf("has no Protobuf messages, so %q cannot be chosen", name)
	case len(matches) == 0:
		return nil, fmt.Errorf("has no message %q; it has %.1000s", name, strings.Join(all, ", "))
	case len(matches) > 1:
		return nil, fmt.Errorf("has several messages called %q: %.1000s", name, strings.Join(matches, ", "))
	}
	return indexes, nil
}

// refuseTransforms keeps a field that serializers would encrypt from being sent in the clear.
// It reads the rules itself, since the client's type lacks those for a whole payload.
func (r *Registry) refuseTransforms(ctx context.Context, of sr.SubjectSchema) error {
	if of.SchemaRuleSet == nil {
		return nil
	}
	var answer struct {
		RuleSet struct{ DomainRules, EncodingRules []sr.SchemaRule }
	}
	if err := r.client.Do(sr.WithParams(ctx, sr.Subject(of.Subject)), http.MethodGet, fmt.Sprint("/schemas/ids/", of.ID), nil, &answer); err != nil {
		return explain(ctx, err)
	}
	for _, rule := range slices.Concat(answer.RuleSet.DomainRules, answer.RuleSet.EncodingRules) {
		if rule.Kind == sr.SchemaRuleKindTransform && rule.Mode != sr.SchemaRuleModeRead && !rule.Disabled {
			return fmt.Errorf("%s has the %s rule %q, which changes what is written, and klamm runs no rules", Version{of.Subject, of.Version}, rule.Type, rule.Name)
		}
	}
	return nil
}
