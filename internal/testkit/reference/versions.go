package reference

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// Range is the versions from Min to Max, both included.
type Range struct{ Min, Max int16 }

var everyVersion = Range{0, math.MaxInt16}

// Has reports whether version is in the range.
func (r Range) Has(version int16) bool { return r.Min <= version && version <= r.Max }

// String returns the range as scripts write it: v3, v3-7 or v3+.
func (r Range) String() string {
	switch r.Max {
	case r.Min:
		return fmt.Sprintf("v%d", r.Min)
	case everyVersion.Max:
		return fmt.Sprintf("v%d+", r.Min)
	}
	return fmt.Sprintf("v%d-%d", r.Min, r.Max)
}

func parseRange(word string) (r Range, ok bool) {
	word, ok = strings.CutPrefix(word, "v")
	if !ok {
		return r, false
	}
	first, last, bounded := strings.Cut(word, "-")
	if open, isOpen := strings.CutSuffix(word, "+"); isOpen {
		first, last = open, strconv.Itoa(int(everyVersion.Max))
	} else if !bounded {
		last = first
	}
	low, lowErr := strconv.ParseInt(first, 10, 16)
	high, highErr := strconv.ParseInt(last, 10, 16)
	return Range{int16(low), int16(high)}, lowErr == nil && highErr == nil
}

// oldestInKafka is the first version that Kafka 4.4 serves, where that is not 0.
var oldestInKafka = map[kmsg.Key]int16{
	kmsg.Produce:                 3,
	kmsg.Fetch:                   4,
	kmsg.ListOffsets:             1,
	kmsg.OffsetCommit:            2,
	kmsg.OffsetFetch:             1,
	kmsg.CreateTopics:            2,
	kmsg.DeleteTopics:            1,
	kmsg.OffsetForLeaderEpoch:    2,
	kmsg.WriteTxnMarkers:         1,
	kmsg.DescribeACLs:            1,
	kmsg.CreateACLs:              1,
	kmsg.DeleteACLs:              1,
	kmsg.DescribeConfigs:         1,
	kmsg.AlterReplicaLogDirs:     1,
	kmsg.DescribeLogDirs:         1,
	kmsg.CreateDelegationToken:   1,
	kmsg.RenewDelegationToken:    1,
	kmsg.ExpireDelegationToken:   1,
	kmsg.DescribeDelegationToken: 1,
	kmsg.ShareGroupHeartbeat:     1,
	kmsg.ShareGroupDescribe:      1,
	kmsg.ShareFetch:              1,
	kmsg.ShareAcknowledge:        1,
}

// KafkaVersions returns the versions of an API that Kafka 4.4 serves.
func KafkaVersions(api kmsg.Key) Range {
	return Range{oldestInKafka[api], api.Request().MaxVersion()}
}

// parseAPI returns the API that kmsg calls name.
func parseAPI(name string) (kmsg.Key, error) {
	for key := range kmsg.Key(kmsg.MaxKey + 1) {
		if key.Name() == name {
			return key, nil
		}
	}
	return 0, fmt.Errorf("no API is called %q", name)
}
