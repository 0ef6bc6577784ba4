package sharefetch

import (
	"context"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/broker/internal/replica"
	"github.com/klamm/klamm/protocol"
)

// client may read every partition but those that it has an error for.
type client struct {
	context.Context
	failures map[Key]error
}

func (c client) Locate(key Key) (*replica.Partition, error) { return nil, c.failures[key] }

func TestSessionLetsGoOfDeletedTopicsAlone(t *testing.T) {
	key := func(topic byte) Key { return Key{TopicID: protocol.UUID{topic}} }
	deleted, forgottenAndDeleted, forgotten, forbidden := key(1), key(2), key(3), key(4)
	service, member := New(t.Context(), Options{}), &session{held: map[Key]*partition{}}
	begin := func(failures map[Key]error, named []Named, forgotten ...Key) {
		request := &Request{Client: client{t.Context(), failures}, Epoch: 1, Partitions: named}
		(&poll{service: service, session: member, request: request, Fetch: &Fetch{Forgotten: forgotten}}).begin()
	}

	begin(nil, []Named{{Key: deleted}, {Key: forgottenAndDeleted}, {Key: forgotten}, {Key: forbidden}})
	begin(nil, nil, forgottenAndDeleted, forgotten)
	require.Len(t, service.partitions, 4, "the member may still hold records in all")

	begin(map[Key]error{deleted: kerr.UnknownTopicID, forgottenAndDeleted: kerr.UnknownTopicID, forbidden: kerr.TopicAuthorizationFailed}, nil)
	require.ElementsMatch(t, []Key{forgotten, forbidden}, slices.Collect(maps.Keys(member.held)))
	require.Len(t, service.partitions, 2)
}
