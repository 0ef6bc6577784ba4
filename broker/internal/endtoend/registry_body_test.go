package endtoend

import (
	"fmt"
	"io"
	"net"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestRegistryConvertsScalarsAndSkipsUnknownFields(t *testing.T) {
	t.Parallel()
	_, r := openRegistry(t)
	r.gives(`{"mode":"IMPORT"}`, `PUT /mode {"mode":"IMPORT","force":true}`)
	imported := r.register("a", avroRecord("A"), `"id":"41"`, `"version":"3"`)
	require.Equal(t, []int{41, 3}, []int{imported.ID, imported.Version})
	r.gives(`{}`, `PUT /mode {"mode":null}`)

	answer := r.ok(registering("b", avroHolding("B", "A"), `"references":[{"name":"A","subject":"a","version":"3"}]`,
		`"metadata":{"properties":{"major":2,"public":true}}`))
	require.Contains(t, answer, `"references":[{"name":"A","subject":"a","version":3}]`)
	require.Contains(t, answer, `"properties":{"major":"2","public":"true"}`)
	r.refuses(400, registering("c", `"int"`, `"version":"next"`))
	r.refuses(400, registering("c", `"int"`, `"metadata":{"properties":{"a":{}}}`))
}

func TestRegistryOutlastsManyBodiesThatBreakOff(t *testing.T) {
	t.Parallel()
	_, r := openRegistry(t)
	for range 20 {
		connection, err := net.Dial("tcp", strings.TrimPrefix(r.base, "http://"))
		require.NoError(t, err)
		_, err = fmt.Fprintf(connection, "POST /subjects/a HTTP/1.1\r\nHost: localhost\r\nContent-Length: 200000\r\n\r\n%100000s", "")
		require.NoError(t, err)
		require.NoError(t, connection.(*net.TCPConn).CloseWrite())
		answer, err := io.ReadAll(connection)
		require.NoError(t, err)
		require.Contains(t, string(answer), `"error_code":400`)
		require.NoError(t, connection.Close())
	}
	require.Equal(t, 1, r.register("a", strings.Repeat(" ", 100_000)+`"int"`).ID)
}
