package validation

import (
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/broker/internal/registry/catalog"
	"github.com/klamm/klamm/internal/schema"
	"github.com/klamm/klamm/internal/schema/serde"
	"github.com/klamm/klamm/protocol"
)

// decodeTime bounds the decoding for one request. A schema bounds the work
// for each record, but a few compressed bytes can hold many records.
const decodeTime = 10 * time.Second

// ErrUnconfirmed ends the admission of a batch with an id that its [Request]'s state
// lacks, unless that state is confirmed. The schema may have been registered a moment ago.
var ErrUnconfirmed = errors.New("a schema id is not known here yet")

// Request is what the batches of one Produce request share.
type Request struct {
	State *catalog.State
	// Confirmed says that State shows all that was registered before the request came.
	Confirmed bool
	// Sender decides how much a refusal may tell of a schema.
	Sender interface{ MayReadSubject(subject string) bool }

	decodeUntil time.Time
}

// Validator inspects one batch. It remembers the ids that have passed, for its
// next batch too if that is of the same topic and the registry has not changed.
type Validator struct {
	protocol.Inspection
	basis
	request *Request
	// schemas holds those that this batch has needed parsed.
	schemas map[*catalog.Version]parsedSchema
}

// basis is all that a verdict depends on, besides the record.
type basis struct {
	topic string
	rules Rules
	state *catalog.State
}

type parsedSchema struct {
	schema.Schema
	err error
	// explained is nil until a refusal has asked whether the sender may read the schema.
	explained *bool
}

var validators = sync.Pool{New: func() any {
	v := &Validator{schemas: map[*catalog.Version]parsedSchema{}}
	v.Inspect = v.inspect
	return v
}}

// Begin returns a validator for a batch of a topic. It must be released.
func (r *Request) Begin(topic string, rules *Rules) *Validator {
	v := validators.Get().(*Validator)
	if wanted := (basis{topic, *rules, r.State}); v.basis != wanted {
		v.basis, v.Key, v.Value = wanted, protocol.Prefixes{}, protocol.Prefixes{}
		if rules.key != "" {
			v.Key = protocol.NoPrefixes(serde.KeyHeader)
		}
		if rules.value != "" {
			v.Value = protocol.NoPrefixes(serde.ValueHeader)
		}
	}
	v.request = r
	return v
}

// Release ends the use of the validator.
func (v *Validator) Release() {
	v.request = nil
	clear(v.schemas)
	validators.Put(v)
}

func (v *Validator) inspect(record *protocol.Record) (string, error) {
	refusal, err := v.inspectPart("key", v.rules.key, &v.Key, record.Key, record.LastHeader(serde.KeyHeader))
	if refusal != "" || err != nil {
		return refusal, err
	}
	return v.inspectPart("value", v.rules.value, &v.Value, record.Value, record.LastHeader(serde.ValueHeader))
}

func (v *Validator) inspectPart(part string, naming strategy, passed *protocol.Prefixes, data, header []byte) (string, error) {
	if passed.Pass(data, header) {
		return "", nil
	}
	framed, err := serde.Unframe(data, header)
	if err != nil {
		return fmt.Sprintf("the topic demands a schema for the %s, but %v", part, err), nil
	}
	version, prefix := v.registered(part, naming, framed)
	switch {
	case version == nil && !v.request.Confirmed:
		return "", ErrUnconfirmed
	case version == nil && naming == topicName:
		return fmt.Sprintf("the %s has the schema id %s, which is not registered under the subject %s-%[1]s", part, framed.ID, v.topic), nil
	case version == nil:
		// The subject's name would tell of a schema that the sender may have no right to.
		return fmt.Sprintf("the %s has the schema id %s, which is not registered under the subject that %s gives it", part, framed.ID, naming), nil
	case v.rules.full:
		return v.decode(part, version, framed)
	}
	passed.Add(prefix)
	return "", nil
}

// registered returns the version that has an id under the right subject, if any,
// and the bytes of the prefix or the header that have decided it.
func (v *Validator) registered(part string, naming strategy, framed serde.Framed) (_ *catalog.Version, prefix []byte) {
	under := func(subject string) *catalog.Version {
		if subject = v.state.Dealias(subject); framed.ID.HasGUID() {
			return v.state.RegisteredGUID(subject, framed.ID.GUID)
		}
		return v.state.Registered(subject, framed.ID.Number)
	}
	if naming == topicName {
		return under(v.topic + "-" + part), framed.Prefix("")
	}

	holders := v.state.WithID("", framed.ID.Number)
	if framed.ID.HasGUID() {
		holders = v.state.WithGUID(framed.ID.GUID)
	}
	holder := catalog.FirstVisible(holders, catalog.Everything)
	if holder == nil {
		return nil, nil
	}
	parsed := v.parse(holder)
	if parsed.err != nil {
		return nil, nil
	}
	subject := framed.RecordName(holder.Type, parsed.Schema)
	if naming == topicRecordName {
		subject = v.topic + "-" + subject
	}
	return under(subject), framed.Prefix(holder.Type)
}

func (v *Validator) parse(version *catalog.Version) parsedSchema {
	parsed, known := v.schemas[version]
	if !known {
		parsed.Schema, parsed.err = v.state.Parse(version)
		v.schemas[version] = parsed
	}
	return parsed
}

func (v *Validator) decode(part string, version *catalog.Version, framed serde.Framed) (string, error) {
	if v.request.decodeUntil.IsZero() {
		v.request.decodeUntil = time.Now().Add(decodeTime)
	} else if time.Until(v.request.decodeUntil) < 0 {
		return "", protocol.Errorf(kerr.RequestTimedOut, "the request's records take more than %s to decode; send fewer at a time", decodeTime)
	}
	parsed := v.parse(version)
	payload, message, err := framed.Payload(version.Type)
	if parsed.err != nil {
		err = fmt.Errorf("the schema itself is not valid: %w", parsed.err)
	} else if err == nil {
		err = parsed.Check(payload, message)
	}
	if err == nil {
		return "", nil
	}
	if parsed.explained == nil {
		visible := v.request.Sender.MayReadSubject
		parsed.explained = new(visible(version.Subject) && v.state.ImportsVisible(version, visible))
		v.schemas[version] = parsed
	}
	if !*parsed.explained {
		err = errors.New("the reason is withheld, since you may not read all of that schema")
	}
	return fmt.Sprintf("the %s does not decode with the schema id %s: %.300v", part, framed.ID, err), nil
}
