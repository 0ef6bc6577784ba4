package metadata

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"hash/crc32"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/protocol"
)

var ordersID, spareID = protocol.UUID{1}, protocol.UUID{2}

// everyRecord holds each kind of record, in an order that applies.
func everyRecord() []Record {
	acl := ACL{kmsg.ACLResourceTypeTopic, "or", kmsg.ACLResourcePatternTypePrefixed, "User:a", "*", kmsg.ACLOperationRead, kmsg.ACLPermissionTypeAllow}
	return []Record{
		&ClusterRecord{ID: "cluster"},
		&FeatureRecord{Name: GroupVersion, Level: 1},
		&BrokerRecord{Broker{ID: 2, Epoch: 7, Incarnation: protocol.UUID{3}, DirectoryID: protocol.UUID{4}, Rack: "r", Endpoints: []Endpoint{{"L", "h", 9092, true}}, Fenced: true}},
		&BrokerRecord{Broker{ID: 1, ShuttingDown: true}},
		&RemoveBrokerRecord{ID: 1},
		&TopicRecord{Name: "orders", ID: ordersID},
		&PartitionRecord{ordersID, 0, Partition{-1, 2, 3, []int32{1, 2}, []int32{3}, []int32{4}, []int32{5}, []int32{6}, []int32{7}, []int32{8}, nil}},
		&TopicRecord{Name: "spare", ID: spareID},
		&RemoveTopicRecord{ID: spareID},
		&ConfigRecord{kmsg.ConfigResourceTypeTopic, "orders", map[string]string{"b": "\xff", "a": ""}},
		&ProducerIDsRecord{Next: 1000},
		&RemoveACLRecord{acl},
		&ACLRecord{acl},
		&QuotaRecord{Quota{map[string]*string{"user": nil, "client-id": new("")}, map[string]float64{"rate": 1.5}}},
		&RemoveCredentialRecord{User: "a", Mechanism: 1},
		&CredentialRecord{Credential{"a", 1, 4096, []byte{1}, []byte{2}, []byte{3}}},
	}
}

func apply(t testing.TB, image *Image, records ...Record) Change {
	t.Helper()
	change, err := image.Apply(image.Index()+1, records)
	require.NoError(t, err)
	return change
}

func snapshot(t testing.TB, image *Image) []byte {
	t.Helper()
	var buffer bytes.Buffer
	require.NoError(t, image.WriteSnapshot(&buffer))
	return buffer.Bytes()
}

// These bytes are on users' disks. Add to them; never change them.
const firstLayouts = "" +
	"02000e636c757374657204001a67726f75702e76657273696f6e020600040e03000000000000000000000000000000040000" +
	"00000000000000000000000000027202024c0268888e01020200060002000000000000000000000000000000000000000000" +
	"000000000000000000000000000000020800020a000c6f7264657273010000000000000000000000000000000e0001000000" +
	"0000000000000000000000000001040604020402060208020a020c020e02100a000a73706172650200000000000000000000" +
	"00000000000c00020000000000000000000000000000001000040c6f726465727304026100026202ff1200d00f1600040804" +
	"6f720c557365723a61022a060614000408046f720c557365723a61022a060618000412636c69656e742d6964020008757365" +
	"720002087261746580808080808080f87f1c000261021a000261028040020102020203"

func TestFirstLayoutsStayReadable(t *testing.T) {
	require.Equal(t, firstLayouts, hex.EncodeToString(Encode(everyRecord())))
	entry, err := hex.DecodeString(firstLayouts)
	require.NoError(t, err)
	records, err := Decode(entry)
	require.NoError(t, err)
	require.Equal(t, everyRecord(), records)
}

func TestLayoutsOfFormat2StayReadable(t *testing.T) {
	const layouts = "1e000100000000000000000000000000000002" +
		"0e020100000000000000000000000000000000000000000000000000000402c8010401"
	records := []Record{
		&TopicGrowthRecord{ID: ordersID, Grows: true},
		&PartitionRecord{TopicID: ordersID, Partition: Partition{FormerISR: []FormerMember{{1, 100}, {2, UnknownOffset}}}},
	}
	require.Equal(t, layouts, hex.EncodeToString(Encode(records)))
	decoded, err := Decode(Encode(records))
	require.NoError(t, err)
	require.Equal(t, records, decoded)

	image := apply(t, Empty(), append(everyRecord(), records...)...).New
	restored, err := ReadSnapshot(bytes.NewReader(snapshot(t, image)))
	require.NoError(t, err)
	require.Equal(t, image.Topic("orders"), restored.Topic("orders"))
	require.True(t, restored.Topic("orders").Grows)
}

func TestRecordsOfALaterReleaseAreRefused(t *testing.T) {
	for _, entry := range [][]byte{{120, 0}, {2, 2, 0}, {14, 4}} {
		_, err := Decode(entry)
		require.ErrorIs(t, err, ErrTooNew)
	}
}

func TestApplyLeavesTheOldImageAlone(t *testing.T) {
	old := apply(t, Empty(), everyRecord()...).New
	before := snapshot(t, old)
	change := apply(t, old,
		&PartitionRecord{ordersID, 1, Partition{Leader: 2}},
		&BrokerRecord{Broker{ID: 2}},
		&FeatureRecord{Name: GroupVersion},
		&ConfigRecord{Kind: kmsg.ConfigResourceTypeTopic, Name: "orders"},
		&RemoveCredentialRecord{User: "a", Mechanism: 1})

	require.Equal(t, before, snapshot(t, old))
	require.Same(t, old.Topic("orders").Partitions[0], change.New.Topic("orders").Partitions[0])
	require.Equal(t, 2, change.New.PartitionCount())
	require.Empty(t, change.New.Features())
	require.Equal(t, Change{Old: old, New: change.New, Topics: []protocol.UUID{ordersID}, Brokers: true, Features: true, Credentials: true}, change)
	require.Equal(t, change, Diff(old, change.New))
}

func TestRecordsThatDoNotFitAreRefused(t *testing.T) {
	image := apply(t, Empty(), everyRecord()...).New
	for _, record := range []Record{
		&ClusterRecord{ID: "other"},
		&TopicRecord{Name: "orders", ID: spareID},
		&PartitionRecord{TopicID: ordersID, Index: 2},
		&PartitionRecord{TopicID: spareID},
		&ConfigRecord{Kind: kmsg.ConfigResourceTypeTopic, Name: "spare"},
		&ProducerIDsRecord{Next: 999},
	} {
		_, err := image.Apply(2, []Record{record})
		require.Error(t, err, "%#v", record)
	}
}

func TestRecreatedTopicStartsWithoutSettings(t *testing.T) {
	old := apply(t, Empty(), everyRecord()...).New
	image := apply(t, old, &RemoveTopicRecord{ordersID}, &TopicRecord{"orders", spareID}).New
	require.Empty(t, slices.Collect(image.ConfigResources(kmsg.ConfigResourceTypeTopic)))
	require.Zero(t, image.PartitionCount())
	require.Equal(t, []protocol.UUID{ordersID, spareID}, Diff(old, image).Topics)
}

func TestSnapshotRestoresEverythingOrFails(t *testing.T) {
	image := apply(t, Empty(), everyRecord()...).New
	whole := snapshot(t, image)
	restored, err := ReadSnapshot(bytes.NewReader(whole))
	require.NoError(t, err)
	require.Equal(t, Change{Old: image, New: restored}, Diff(image, restored))
	require.Equal(t, []any{uint64(1), "cluster", int64(1000)}, []any{restored.Index(), restored.ClusterID(), restored.NextProducerID()})

	for at := range whole {
		_, err = ReadSnapshot(bytes.NewReader(whole[:at]))
		require.Error(t, err, "cut at %d", at)
		damaged := bytes.Clone(whole)
		damaged[at] ^= 1
		_, err = ReadSnapshot(bytes.NewReader(damaged))
		require.Error(t, err, "damaged at %d", at)
	}
}

func TestApplyAllocatesByTheChangeNotTheCluster(t *testing.T) {
	allocations := func(topics int) float64 {
		records := everyRecord()
		for i := range topics {
			records = append(records, &TopicRecord{fmt.Sprint(i), protocol.UUID{9, byte(i), byte(i >> 8)}})
		}
		image := apply(t, Empty(), records...).New
		return testing.AllocsPerRun(5, func() { apply(t, image, &PartitionRecord{TopicID: ordersID}) })
	}
	require.Less(t, allocations(10_000), 3*allocations(10))
}

func FuzzDecode(f *testing.F) {
	f.Add(Encode(everyRecord()))
	for _, record := range everyRecord() {
		f.Add(Encode([]Record{record}))
	}
	f.Fuzz(func(t *testing.T, entry []byte) {
		records, err := Decode(entry)
		if err != nil {
			return
		}
		again, err := Decode(Encode(records))
		require.NoError(t, err)
		require.Equal(t, Encode(records), Encode(again))
		if change, err := Empty().Apply(1, records); err == nil {
			restored, err := ReadSnapshot(bytes.NewReader(snapshot(t, change.New)))
			require.NoError(t, err)
			require.Equal(t, snapshot(t, change.New), snapshot(t, restored))
		}
	})
}

func FuzzSnapshot(f *testing.F) {
	change, err := Empty().Apply(1, everyRecord())
	require.NoError(f, err)
	whole := snapshot(f, change.New)
	f.Add(whole[:len(whole)-crc32.Size])
	f.Add([]byte(snapshotMagic))
	f.Fuzz(func(t *testing.T, body []byte) {
		image, err := ReadSnapshot(bytes.NewReader(binary.BigEndian.AppendUint32(slices.Clip(body), crc32.ChecksumIEEE(body))))
		if err != nil {
			return
		}
		again, err := ReadSnapshot(bytes.NewReader(snapshot(t, image)))
		require.NoError(t, err)
		require.Equal(t, snapshot(t, image), snapshot(t, again))
	})
}
