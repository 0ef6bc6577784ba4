package peer

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/coordinator"
	"github.com/klamm/klamm/coordinator/txn"
)

// Brokers add tagged fields to two of Kafka's transaction APIs. A broker of a
// release that does not know them serves the rest of the request.

// ownTag is far above any of Kafka's.
const ownTag = 32000

func findOwnTag(tags *kmsg.Tags) (field []byte, found bool) {
	tags.Each(func(tag uint32, value []byte) {
		if tag == ownTag {
			field, found = value, true
		}
	})
	return field, found
}

// MarkerTag goes with a coordinator's marker in WriteTxnMarkers.
type MarkerTag struct {
	// Serial and Sync are as in [txn.Markers].
	Serial int64
	Sync   bool
	// LeaderEpochs holds the epoch that the marker is meant for, in each of its partitions.
	LeaderEpochs []int32
}

// AddTo puts the field in a marker.
func (m MarkerTag) AddTo(marker *kmsg.WriteTxnMarkersRequestMarker) {
	field := kbin.AppendBool(kbin.AppendInt64(nil, m.Serial), m.Sync)
	for _, epoch := range m.LeaderEpochs {
		field = kbin.AppendInt32(field, epoch)
	}
	marker.UnknownTags.Set(ownTag, field)
}

// ReadMarkerTag returns the zero value for a marker that has no such field.
func ReadMarkerTag(marker *kmsg.WriteTxnMarkersRequestMarker) (MarkerTag, error) {
	field, found := findOwnTag(&marker.UnknownTags)
	if !found {
		return MarkerTag{}, nil
	}
	reader := kbin.Reader{Src: field}
	tag := MarkerTag{Serial: reader.Int64(), Sync: reader.Bool()}
	for _, topic := range marker.Topics {
		for range topic.Partitions {
			tag.LeaderEpochs = append(tag.LeaderEpochs, reader.Int32())
		}
	}
	return tag, reader.Complete()
}

const (
	// MaxOpenTransactions bounds those of one [Inquiry].
	MaxOpenTransactions = 1000
	// maxInquiryBytes holds that many, with the longest topic names.
	maxInquiryBytes = MaxOpenTransactions * 512
)

// Inquiry goes with a DescribeTransactions that names no id. It asks a broker's
// coordinator about transactions that are open in the sender's logs.
type Inquiry struct {
	Open []txn.Open
	// Resolve asks for their outcome, and not only whether they are live.
	Resolve bool
}

// sentInquiry gives each transaction's OpenAt as an age, since clocks differ.
type sentInquiry struct {
	Inquiry
	Ages []time.Duration
}

// AddTo puts the inquiry in a request.
func (q Inquiry) AddTo(request *kmsg.DescribeTransactionsRequest) {
	sent := sentInquiry{Inquiry: q}
	for _, open := range q.Open {
		age := time.Since(open.OpenAt)
		sent.Ages = append(sent.Ages, age-age/100) // the other clock may run slower
	}
	setJSON(&request.UnknownTags, sent)
}

// ReadInquiry returns nil for a request that has none.
func ReadInquiry(request *kmsg.DescribeTransactionsRequest) (*Inquiry, error) {
	sent, err := readJSON[sentInquiry](&request.UnknownTags)
	if sent == nil || err != nil {
		return nil, err
	}
	if len(sent.Open) > MaxOpenTransactions || len(sent.Ages) != len(sent.Open) {
		return nil, fmt.Errorf("it has %d transactions and %d ages, where at most %d of each are allowed", len(sent.Open), len(sent.Ages), MaxOpenTransactions)
	}
	now := time.Now()
	for i, age := range sent.Ages {
		sent.Open[i].OpenAt = now.Add(-age)
	}
	return &sent.Inquiry, nil
}

// AddVerdicts puts the answer to an [Inquiry] in a response.
func AddVerdicts(response *kmsg.DescribeTransactionsResponse, verdicts coordinator.Verdicts) {
	setJSON(&response.UnknownTags, verdicts)
}

// ReadVerdicts returns nil for a response that holds none, as a refusal does.
func ReadVerdicts(response *kmsg.DescribeTransactionsResponse) (*coordinator.Verdicts, error) {
	return readJSON[coordinator.Verdicts](&response.UnknownTags)
}

func setJSON(tags *kmsg.Tags, value any) {
	field, _ := json.Marshal(value) // it holds only numbers and strings
	tags.Set(ownTag, field)
}

func readJSON[T any](tags *kmsg.Tags) (*T, error) {
	field, found := findOwnTag(tags)
	switch {
	case !found:
		return nil, nil
	case len(field) > maxInquiryBytes:
		return nil, fmt.Errorf("it has %d bytes, where at most %d are allowed", len(field), maxInquiryBytes)
	}
	value := new(T)
	return value, json.Unmarshal(field, value)
}
