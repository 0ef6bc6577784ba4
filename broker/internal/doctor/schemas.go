package doctor

import (
	"context"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/registry/decoding"
	"github.com/klamm/klamm/internal/schema/serde"
)

const (
	// lookBack is how many offsets before a stuck one show which schemas the group could read.
	// After it the doctor looks as far as one poll reaches, since a commit comes only after a whole poll.
	lookBack, lookAhead = 100, farReplay
	// A report looks at the records of at most maxExcerpts stuck partitions, within excerptTime.
	maxExcerpts, excerptTime = 20, 4 * time.Second
)

// Excerpt is a run of a partition's records, as the asker can decode them.
type Excerpt struct {
	Records []Record
	// HasSubject says for which parts the topic has a subject.
	HasSubject map[decoding.Part]bool
}

// Record is what came of decoding one record.
type Record struct {
	Offset        int64
	Transactional bool
	Key, Value    decoding.Result
}

// stuckAt is where the member of a finding is stuck.
type stuckAt struct {
	finding int
	place   *place
	offset  int64
}

// checkStuckRecords adds to the findings of stuck partitions what is wrong with the records there.
func (e *examination) checkStuckRecords(ctx context.Context) {
	if e.Excerpt == nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, excerptTime)
	defer cancel()
	left := maxExcerpts
	for _, s := range e.stuck {
		if left == 0 || ctx.Err() != nil || !e.May(kmsg.ACLOperationRead, kmsg.ACLResourceTypeTopic, s.place.Topic) {
			continue
		}
		left--
		excerpt := e.Excerpt(ctx, s.place.TopicPartition, max(s.offset-lookBack, s.place.LogStartOffset), min(s.offset+lookAhead, s.place.HighWatermark.Now()))
		if evidence, advice := firstFault(ctx, excerpt, s.offset); evidence != "" {
			finding := &e.findings[s.finding]
			finding.Evidence += "; " + evidence
			finding.Advice = advice + " To skip the record, stop the group and reset this partition past it."
		}
	}
}

func firstFault(ctx context.Context, excerpt Excerpt, from int64) (evidence, advice string) {
	keys := habit{part: decoding.Key, usesSchemas: excerpt.HasSubject[decoding.Key], readable: map[serde.ID]bool{}}
	values := habit{part: decoding.Value, usesSchemas: excerpt.HasSubject[decoding.Value], readable: map[serde.ID]bool{}}
	for _, record := range excerpt.Records {
		if record.Offset < from {
			keys.learn(record.Key)
			values.learn(record.Value)
			continue
		}
		part := keys.part
		if evidence, advice = keys.fault(ctx, record.Key); evidence == "" {
			part = values.part
			evidence, advice = values.fault(ctx, record.Value)
		}
		if evidence == "" {
			continue
		}
		if record.Transactional && record.Offset > from {
			evidence += " (its transaction may have been aborted)"
		}
		return fmt.Sprintf("the %s at offset %d %s", part, record.Offset, evidence), advice
	}
	return "", ""
}

// habit is what the keys, or the values, that a group has got past were like.
type habit struct {
	part        decoding.Part
	usesSchemas bool
	// last is the latest that decoded, and readable holds the ids that need no comparing with it.
	last     decoding.Result
	readable map[serde.ID]bool
}

func (h *habit) learn(passed decoding.Result) {
	switch passed.Outcome {
	case decoding.Decoded:
		h.usesSchemas, h.last, h.readable[passed.ID] = true, passed, true
	case decoding.NoID, decoding.UnknownID, decoding.Malformed:
		// The group copes with such data, so it is not what stops it.
		h.usesSchemas = false
	}
}

func (h *habit) fault(ctx context.Context, r decoding.Result) (evidence, advice string) {
	keepOut := " To keep such records out, set klamm.schema.validation=full on the topic."
	if h.part == decoding.Key {
		keepOut = " To keep such records out, set confluent.key.schema.validation=true and klamm.schema.validation=full on the topic."
	}
	switch {
	case r.Outcome == decoding.Malformed && (h.usesSchemas || r.OfTopic):
		return fmt.Sprintf("does not decode with its schema, %s: %.200q", schemaName(r), r.Err), "Find the producer that wrote bytes that do not fit their schema." + keepOut
	case !h.usesSchemas:
	case r.Outcome == decoding.NoID:
		return "has no schema id, though the topic uses schemas", "Find the producer that writes without the registry's serializer." + keepOut
	case r.Outcome == decoding.UnknownID:
		return fmt.Sprintf("has the unknown schema id %s", r.ID),
			"Its producer may use another registry, the schema may have been deleted, or you may not read its subject. If the schema is missing, import it under that id."
	case r.Outcome == decoding.Decoded && h.last.Schema != nil && !h.readable[r.ID]:
		h.readable[r.ID] = true
		if reason := h.incompatibility(ctx, r); reason != "" {
			return fmt.Sprintf("has an incompatible schema, %s, which that of the records before it, %s, cannot read: %.200q", schemaName(r), schemaName(h.last), reason),
				"Upgrade the consumer to the new schema. To refuse such schemas in future, set the subject's compatibility to FORWARD or FULL."
		}
	}
	return "", ""
}

func (h *habit) incompatibility(ctx context.Context, r decoding.Result) string {
	switch {
	case !h.last.OfTopic && h.last.Version.Subject != r.Version.Subject:
		return "" // subjects that are named after records let a topic hold several kinds
	case h.last.Version.Type != r.Version.Type:
		return fmt.Sprintf("it is %s, not %s", r.Version.Type, h.last.Version.Type)
	}
	reasons, err := h.last.Schema.Incompatibilities(ctx, r.Schema)
	if err != nil || len(reasons) == 0 {
		return ""
	}
	return reasons[0]
}

func schemaName(r decoding.Result) string {
	return fmt.Sprintf("version %d of %.200q (id %d)", r.Version.Number, r.Version.Subject, r.Version.ID)
}
