package web

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"
)

func init() {
	enter("POST /api/v1/topics/{topic}/records", (*visit).produceOne)
	enter("POST /api/v1/topics/{topic}/batches", (*visit).produceBatch)
}

const (
	maxBatchRecords = 10_000
	// nullRecord ends the error for what a script's failed lookup gives, which would otherwise be a tombstone.
	nullRecord = `is null, so nothing was sent; a record with no value is {"value": null}`
)

// outcome says what one request did with a record.
type outcome string

const (
	outcomeStored  outcome = "stored"
	outcomeRefused outcome = "refused"
	outcomeUnknown outcome = "unknown"
)

// delivery is what became of one record. After a dry run it has only the partition.
type delivery struct {
	Error     string  `json:"error,omitempty"`
	Outcome   outcome `json:"outcome,omitempty"`
	Partition int32   `json:"partition"`
	Offset    *int64  `json:"offset,omitempty"`

	status int
}

type producedRecord struct {
	delivery
	IdempotencyKey string `json:"idempotencyKey,omitempty"`
}

type producedBatch struct {
	Error          string     `json:"error,omitempty"`
	Results        []delivery `json:"results"`
	IdempotencyKey string     `json:"idempotencyKey,omitempty"`
}

type newSingle struct {
	newRecord
	DryRun bool `json:"dryRun"`
}

type newBatch struct {
	Records []*newRecord `json:"records"`
	DryRun  bool         `json:"dryRun"`
}

func (v *visit) produceOne() (any, error) {
	var body *newSingle
	if err := v.decode(&body); err != nil {
		return nil, err
	}
	if body == nil {
		return nil, errorf(http.StatusBadRequest, "the body "+nullRecord)
	}
	produced, err := v.produce(newBatch{[]*newRecord{&body.newRecord}, body.DryRun})
	if err != nil {
		return nil, err
	}
	result := produced.Results[0]
	if result.Outcome == outcomeStored {
		result.Outcome = "" // the status says so
	}
	writeJSON(v.response, cmp.Or(result.status, http.StatusOK), producedRecord{result, produced.IdempotencyKey})
	return nil, nil
}

// produceBatch answers 200 only if every record was stored, so a caller that reads no more than the status loses none.
func (v *visit) produceBatch() (any, error) {
	var body newBatch
	if err := v.decode(&body); err != nil {
		return nil, err
	}
	switch count := len(body.Records); {
	case count == 0:
		return nil, errorf(http.StatusBadRequest, "records must hold at least one record")
	case count > maxBatchRecords:
		return nil, errorf(http.StatusRequestEntityTooLarge, "a batch holds up to %d records, and this one has %d", maxBatchRecords, count)
	case slices.Contains(body.Records, nil):
		return nil, errorf(http.StatusBadRequest, "records[%d] "+nullRecord, slices.Index(body.Records, nil))
	}
	produced, err := v.produce(body)
	if err != nil {
		return nil, err
	}
	counts := map[outcome]int{}
	for _, result := range produced.Results {
		counts[result.Outcome]++
	}
	for _, worst := range []outcome{outcomeUnknown, outcomeRefused} {
		if i := slices.IndexFunc(produced.Results, func(d delivery) bool { return d.Outcome == worst }); i >= 0 {
			produced.Error = fmt.Sprintf("%d stored, %d refused, %d unknown; records[%d]: %s",
				counts[outcomeStored], counts[outcomeRefused], counts[outcomeUnknown], i, produced.Results[i].Error)
			writeJSON(v.response, produced.Results[i].status, produced)
			return nil, nil
		}
	}
	return produced, nil
}

// produce sends nothing if it returns an error.
func (v *visit) produce(body newBatch) (producedBatch, error) {
	topic, err := v.topic(v.request.PathValue("topic"))
	if err == nil {
		err = v.need(kmsg.ACLOperationWrite, kmsg.ACLResourceTypeTopic, topic.Name)
	}
	if err != nil {
		return producedBatch{}, err
	}
	key, keyed, err := v.idempotencyKey()
	if err != nil {
		return producedBatch{}, err
	}
	if !keyed {
		key.keyless = anyPartition(topic)
	}
	records, err := v.compose(topic, body.Records, key.keyless)
	if err != nil {
		return producedBatch{}, err
	}

	switch {
	case keyed:
		err = v.checkKey(key, topic, records)
	case body.DryRun:
		key, err = v.issueKey(key.keyless, topic, records)
	default:
		if key.producer, err = v.takeProducer(); err == nil {
			defer v.server.releaseProducer(key.producer)
		}
	}
	if err != nil {
		return producedBatch{}, err
	}
	if !body.DryRun {
		return producedBatch{Results: v.deliver(topic, key.producer, records)}, nil
	}
	planned := producedBatch{IdempotencyKey: key.String()}
	for _, record := range records {
		planned.Results = append(planned.Results, delivery{Partition: record.Partition})
	}
	return planned, nil
}
