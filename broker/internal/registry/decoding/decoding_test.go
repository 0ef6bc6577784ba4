package decoding

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/broker/internal/registry/catalog"
	"github.com/klamm/klamm/internal/schema"
	"github.com/klamm/klamm/internal/schema/serde"
	"github.com/klamm/klamm/protocol"
)

// trailing is a registry whose cached state is empty.
type trailing struct {
	current   *catalog.State
	failure   error
	questions int
}

func (r *trailing) Cached() *catalog.State { return catalog.New(serde.Parse) }

func (r *trailing) Current(context.Context) (*catalog.State, error) {
	r.questions++
	return r.current, r.failure
}

func TestTheRegistryIsAskedOnceForAnyNumberOfIDs(t *testing.T) {
	registry := &trailing{current: catalog.New(serde.Parse)}
	require.NoError(t, registry.current.Apply(catalog.Record{
		Key:   []byte(`{"keytype":"SCHEMA","subject":"orders-value","version":1,"magic":1}`),
		Value: []byte(`{"subject":"orders-value","version":1,"id":1,"schema":"\"int\""}`),
	}, 0))
	decoder := New(registry, catalog.Everything, "orders")
	decode := func(id int32) Result {
		return decoder.Decode(t.Context(), &protocol.Record{Value: serde.Frame(id, schema.Avro, nil, []byte{14})}, Value)
	}
	require.Equal(t, NoID, decoder.Decode(t.Context(), &protocol.Record{Value: []byte("plain text")}, Value).Outcome)
	require.Zero(t, registry.questions)
	for id := range int32(1000) {
		require.Equal(t, Result{Outcome: UnknownID, ID: serde.ID{Number: id + 2}}, decode(id+2))
	}
	require.Equal(t, "7", string(decode(1).JSON))
	require.Equal(t, 1, registry.questions)

	registry.failure = errors.New("no leader")
	for range 3 {
		decoder.Renew()
		require.Equal(t, NotTried, decode(2).Outcome)
	}
	require.Equal(t, 2, registry.questions)
}

func TestAStoredSchemaDecodesThoughItWouldNotBeRegisteredToday(t *testing.T) {
	registry := &trailing{current: catalog.New(serde.Parse)}
	const badDefault = `{"type":"record","name":"R","fields":[{"name":"n","type":"int","default":null}]}`
	require.NoError(t, registry.current.Apply(catalog.Record{
		Key:   []byte(`{"keytype":"SCHEMA","subject":"old","version":1,"magic":1}`),
		Value: fmt.Appendf(nil, `{"subject":"old","version":1,"id":1,"schema":%q}`, badDefault),
	}, 0))
	result := New(registry, catalog.Everything, "orders").Decode(t.Context(), &protocol.Record{Value: serde.Frame(1, schema.Avro, nil, []byte{14})}, Value)
	require.NoError(t, result.Err)
	require.JSONEq(t, `{"n":7}`, string(result.JSON))
}
