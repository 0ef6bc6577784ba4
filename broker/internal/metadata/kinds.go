package metadata

import (
	"fmt"
	"reflect"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/protocol"
)

// kinds is the one table of records. A row has the kind's number on disk, which is
// never changed or reused, and then the cluster version that each of its layouts
// needs, from layout 0 up.
var kinds = []kind{
	kindOf[ClusterRecord](1, 1),
	kindOf[FeatureRecord](2, 1),
	kindOf[BrokerRecord](3, 1),
	kindOf[RemoveBrokerRecord](4, 1),
	kindOf[TopicRecord](5, 1),
	kindOf[RemoveTopicRecord](6, 1),
	kindOf[PartitionRecord](7, 1, 2),
	kindOf[ConfigRecord](8, 1),
	kindOf[ProducerIDsRecord](9, 1),
	kindOf[ACLRecord](10, 1),
	kindOf[RemoveACLRecord](11, 1),
	kindOf[QuotaRecord](12, 1),
	kindOf[CredentialRecord](13, 1),
	kindOf[RemoveCredentialRecord](14, 1),
	kindOf[TopicGrowthRecord](15, 2),
	kindOf[ClusterVersionRecord](16, 2),
	kindOf[NodeVersionsRecord](17, 2),
	kindOf[DelegationTokenRecord](18, 2),
	kindOf[RemoveDelegationTokenRecord](19, 2),
	kindOf[VoterRecord](20, 2),
	kindOf[DeletedTopicsRecord](21, 2),
	kindOf[MirrorRecord](22, 2),
	kindOf[RemoveMirrorRecord](23, 2),
	kindOf[MirroringRecord](24, 2),
}

type kind struct {
	number uint8
	// layouts holds the cluster version that each needs.
	layouts []ClusterVersion
	empty   func() Record
}

func kindOf[T any, Pointer interface {
	*T
	Record
}](number uint8, layouts ...ClusterVersion) kind {
	return kind{number: number, layouts: layouts, empty: func() Record { return Pointer(new(T)) }}
}

var kindsByNumber, kindsByType = func() (map[uint8]kind, map[reflect.Type]kind) {
	byNumber, byType := map[uint8]kind{}, map[reflect.Type]kind{}
	for _, k := range kinds {
		byNumber[k.number], byType[reflect.TypeOf(k.empty())] = k, k
	}
	return byNumber, byType
}()

// layered is a record that has more than one layout.
type layered interface {
	// layout returns the lowest one that can hold the record, so that a cluster
	// which uses nothing new writes nothing new.
	layout() int8
}

// formOf returns the kind and layout that a record is written in.
func formOf(record Record) (_ kind, layout int8) {
	if record, ok := record.(layered); ok {
		layout = record.layout()
	}
	return kindsByType[reflect.TypeOf(record)], layout
}

// checkForm fails if a cluster at the given version may have nodes that cannot read the record.
func checkForm(record Record, version ClusterVersion) error {
	k, layout := formOf(record)
	if int(layout) >= len(k.layouts) {
		return fmt.Errorf("layout %d of %T is not in the table of record kinds", layout, record)
	}
	if needed := k.layouts[layout]; needed > version {
		return protocol.Errorf(kerr.UnsupportedVersion,
			"this change (%T) needs cluster version %d, but the cluster is at version %d until every node has been upgraded", record, needed, version)
	}
	return nil
}
