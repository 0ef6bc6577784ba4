package metadata

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/protocol"
)

func TestMirrorKeepsItsLayoutAndOutlivesASnapshot(t *testing.T) {
	mirror := Mirror{
		Name: "m", ID: protocol.UUID{1}, SourceClusterID: "c", Client: map[string]string{"k": "v"}, Topics: []string{"p"}, Since: 2, ACLs: true,
		CopiedACLs: []ACL{{ResourceType: 2, PatternType: 3, ResourceName: "t", Principal: "u", Host: "h", Operation: 4, Permission: 3}},
		Promoted:   []string{"d"}, Finished: true,
	}
	tie := &MirroringRecord{TopicID: protocol.UUID{2}, Mirroring: Mirroring{MirrorID: mirror.ID, SourceID: protocol.UUID{3}, State: Paused, Reason: "r"}}
	id := func(first string) string { return first + strings.Repeat("00", 15) }
	require.Equal(t,
		"2c00"+"026d"+id("01")+"0263"+"02026b0276"+"020270"+"04"+"02"+"02"+"0406027402750268"+"0806"+"020264"+"02"+
			"2e00"+"026d"+"3000"+id("02")+id("01")+id("03")+"08"+"0272",
		hex.EncodeToString(Encode([]Record{&MirrorRecord{mirror}, &RemoveMirrorRecord{Name: "m"}, tie})))

	plain := apply(t, Empty(), &TopicRecord{Name: "t", ID: tie.TopicID}, &PartitionRecord{TopicID: tie.TopicID}).New
	change := apply(t, plain, &MirrorRecord{mirror}, tie)
	require.False(t, plain.Topic("t").ReadOnly())
	restored, err := ReadSnapshot(bytes.NewReader(snapshot(t, change.New)))
	require.NoError(t, err)
	require.Equal(t, &mirror, restored.MirrorByID(mirror.ID))
	require.Equal(t, &tie.Mirroring, restored.Topic("t").Mirroring)
	require.Len(t, restored.MirroredTopics(mirror.ID), 1)
	for _, seen := range []Change{change, Diff(plain, restored)} {
		require.True(t, seen.Mirrors)
		require.Equal(t, []protocol.UUID{tie.TopicID}, seen.Topics)
	}
	require.Nil(t, apply(t, restored, &RemoveMirrorRecord{Name: "m"}).New.Mirror("m"))
}

func TestPrintedMirrorShowsNoCredentials(t *testing.T) {
	record := &MirrorRecord{Mirror{Name: "m", Client: map[string]string{"sasl.password": "hunter2"}}}
	require.NotContains(t, fmt.Sprintf("%v %+v %v", record, record, record.Mirror), "hunter2")
}
