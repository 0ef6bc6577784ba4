package entrycount

import (
	"math"
	"reflect"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// populate gives every field a value, and every list two entries.
func populate(value reflect.Value) {
	if tags, ok := value.Addr().Interface().(*kmsg.Tags); ok {
		tags.Set(99, []byte("unknown"))
		return
	}
	switch value.Kind() {
	case reflect.Struct:
		for i := range value.NumField() {
			populate(value.Field(i))
		}
	case reflect.Pointer:
		value.Set(reflect.New(value.Type().Elem()))
		populate(value.Elem())
	case reflect.Slice:
		value.Set(reflect.MakeSlice(value.Type(), 2, 2))
		populate(value.Index(0))
		populate(value.Index(1))
	case reflect.String:
		value.SetString(strings.Repeat("s", 130))
	default:
		disturb(value)
	}
}

func TestEveryVersionOfEveryRequestIsWalkedToItsLastByte(t *testing.T) {
	for key := range kmsg.Key(kmsg.MaxKey + 1) {
		for version := range key.Request().MaxVersion() + 1 {
			full := key.Request()
			populate(reflect.ValueOf(full).Elem())
			for _, request := range []kmsg.Request{key.Request(), full} {
				request.SetVersion(version)
				layout := layoutOf(key, version)
				w := walker{Reader: kbin.Reader{Src: request.AppendTo(nil)}, flexible: layout.flexible, entriesLeft: 10_000}
				w.walk(&layout.root)
				require.True(t, w.going() && len(w.Src) == 0, "%s v%d", key.Name(), version)
			}
		}
	}
}

func TestNestedListsShareOneLimit(t *testing.T) {
	request := kmsg.NewPtrProduceRequest()
	request.Version = 9
	for range 10 {
		request.Topics = append(request.Topics, kmsg.ProduceRequestTopic{Partitions: make([]kmsg.ProduceRequestTopicPartition, 10)})
	}
	body := request.AppendTo(nil)
	require.NoError(t, check(kmsg.Produce, 9, body, 110))
	require.ErrorContains(t, check(kmsg.Produce, 9, body, 109), "limit of 109 entries")
	require.ErrorContains(t, check(kmsg.Produce, 9, body[:len(body)-1], 110), "claims more")
	require.Zero(t, testing.AllocsPerRun(10, func() { _ = check(kmsg.Produce, 9, body, 110) }))
}

func TestFlexibleStringMayBeNoLongerThanAnOldOne(t *testing.T) {
	check := func(size int) error {
		request := kmsg.DescribeGroupsRequest{Version: 5, Groups: []string{strings.Repeat("g", size)}}
		return check(kmsg.DescribeGroups, request.Version, request.AppendTo(nil), 1)
	}
	require.NoError(t, check(math.MaxInt16))
	require.ErrorContains(t, check(math.MaxInt16+1), "a string of 32768 bytes")
}

// FuzzCheck holds that the walk refuses no small request that kmsg can read.
func FuzzCheck(f *testing.F) {
	for _, key := range []kmsg.Key{kmsg.Produce, kmsg.Fetch, kmsg.Metadata, kmsg.DescribeTopicPartitions} {
		request := key.Request()
		populate(reflect.ValueOf(request).Elem())
		request.SetVersion(request.MaxVersion())
		f.Add(uint8(key), uint8(request.MaxVersion()), request.AppendTo(nil))
	}
	f.Fuzz(func(t *testing.T, rawKey, rawVersion uint8, body []byte) {
		key := kmsg.Key(rawKey % (kmsg.MaxKey + 1))
		request := key.Request()
		request.SetVersion(int16(rawVersion) % (request.MaxVersion() + 1))
		_ = check(key, request.GetVersion(), body, 1<<30)
		if len(body) <= math.MaxInt16 && request.ReadFrom(body) == nil {
			require.NoError(t, check(key, request.GetVersion(), request.AppendTo(nil), 1<<30))
		}
	})
}

func check(key kmsg.Key, version int16, body []byte, maxEntries int) error {
	_, err := Check(key, version, body, maxEntries)
	return err
}

func TestCountsSayWhatDecodingWillHold(t *testing.T) {
	describe := &kmsg.DescribeGroupsRequest{Version: 5, Groups: []string{"one", "other"}}
	counts, err := Check(kmsg.DescribeGroups, 5, describe.AppendTo(nil), 10)
	require.NoError(t, err)
	require.Equal(t, Counts{Entries: 2, TextBytes: 8}, counts)

	join := &kmsg.JoinGroupRequest{Version: 5, Protocols: []kmsg.JoinGroupRequestProtocol{{Metadata: []byte("kept")}}}
	counts, err = Check(kmsg.JoinGroup, 5, join.AppendTo(nil), 10)
	require.NoError(t, err)
	require.Equal(t, Counts{Entries: 1, Aliased: true}, counts)
}
