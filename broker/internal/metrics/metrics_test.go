package metrics

import (
	"maps"
	"reflect"
	"strings"
	"testing"
	"time"
	"unsafe"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/internal/stripe"
)

func TestLatenciesAddUpOverConnections(t *testing.T) {
	var r Requests
	r.Observe(1, 0, time.Millisecond, 3)
	r.Observe(2, 0, time.Millisecond+1, 1)
	r.Observe(2+stripe.Count, 0, time.Minute, 1)
	r.Observe(1, FetchFollower, 0, 1)
	latencies := maps.Collect(r.Latencies())
	require.Len(t, latencies, 2)
	produce := latencies[0]
	require.EqualValues(t, 5, produce.Count)
	require.InDelta(t, 60.004, produce.SumSeconds, 1e-6)
	for seconds, count := range map[float64]uint64{0.0005: 0, 0.001: 3, 0.0025: 4, 30: 4} {
		require.Equal(t, count, produce.AtMost[seconds], "at most %v s", seconds)
	}
	require.Zero(t, unsafe.Sizeof(paddedHistogram{})%64)
}

// plantErrors gives every list two entries and every code the value 7, and returns how many codes there are.
func plantErrors(value reflect.Value, name string) (codes int64) {
	switch value.Kind() {
	case reflect.Int16:
		if strings.Contains(name, "Err") {
			value.SetInt(7)
			return 1
		}
	case reflect.Pointer:
		value.Set(reflect.New(value.Type().Elem()))
		return plantErrors(value.Elem(), name)
	case reflect.Slice:
		value.Set(reflect.MakeSlice(value.Type(), 2, 2))
		return plantErrors(value.Index(0), name) + plantErrors(value.Index(1), name)
	case reflect.Struct:
		for i := range value.NumField() {
			if field := value.Type().Field(i); field.IsExported() {
				codes += plantErrors(value.Field(i), field.Name)
			}
		}
	}
	return codes
}

func TestEveryCodeOfEveryResponseIsCounted(t *testing.T) {
	for api := range FetchFollower {
		response := kmsg.ResponseForKey(int16(api))
		if response == nil {
			continue
		}
		var r Requests
		r.CountErrors(api, response)
		require.Empty(t, r.Errors.Read(), api)
		planted := plantErrors(reflect.ValueOf(response).Elem(), "")
		r.CountErrors(api, response)
		require.Equal(t, map[Error]int64{{api, 7}: planted}, r.Errors.Read(), api)
	}
}

func TestCountingASoundReplyAllocatesNothing(t *testing.T) {
	var r Requests
	for _, response := range []kmsg.Response{
		&kmsg.ProduceResponse{Topics: []kmsg.ProduceResponseTopic{{Partitions: make([]kmsg.ProduceResponseTopicPartition, 2)}}},
		&kmsg.OffsetCommitResponse{Topics: []kmsg.OffsetCommitResponseTopic{{Partitions: make([]kmsg.OffsetCommitResponseTopicPartition, 2)}}},
	} {
		require.Zero(t, testing.AllocsPerRun(100, func() {
			r.CountErrors(API(response.Key()), response)
			r.Observe(1, API(response.Key()), time.Millisecond, 1)
		}))
	}
}
