package serde

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/internal/schema"
)

func TestPrefixHoldsTheIDAndTheMessage(t *testing.T) {
	for _, test := range []struct {
		language schema.Type
		message  []int
		framed   string
	}{
		{schema.Avro, nil, "\x00\x00\x00\x01\x02data"},
		{schema.Protobuf, []int{0}, "\x00\x00\x00\x01\x02\x00data"},
		{schema.Protobuf, []int{1, 0}, "\x00\x00\x00\x01\x02\x04\x02\x00data"},
	} {
		require.Equal(t, test.framed, string(Frame(258, test.language, test.message, []byte("data"))))
		framed, err := Unframe([]byte(test.framed), nil)
		require.NoError(t, err)
		require.Equal(t, "258", framed.ID.String())
		payload, message, err := framed.Payload(test.language)
		require.NoError(t, err)
		require.Equal(t, "data", string(payload))
		require.Equal(t, test.message, message)
	}
}

func TestHeaderComesBeforeThePrefix(t *testing.T) {
	framed, err := Unframe([]byte("\x00\x00\x00\x00\x07"), []byte("\x010123456789abcdef\x02\x06"))
	require.NoError(t, err)
	require.Equal(t, "30313233-3435-3637-3839-616263646566", framed.ID.String())
	payload, message, err := framed.Payload(schema.Protobuf)
	require.NoError(t, err)
	require.Equal(t, "\x00\x00\x00\x00\x07", string(payload))
	require.Equal(t, []int{3}, message)
}

func TestDataWithNoIDIsToldApart(t *testing.T) {
	for _, data := range []string{"", "\x00\x00\x00\x01", `{"plain":"json"}`, "\x01short"} {
		_, err := Unframe([]byte(data), nil)
		require.ErrorIs(t, err, ErrNoID)
	}
}
