package main

import (
	"bufio"
	"context"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/klamm/klamm/broker/brokertest"
	"github.com/klamm/klamm/cmd/klamm/internal/eventscmd"
)

func runEvents(ctx context.Context, out, notes io.Writer, args ...string) error {
	command := eventscmd.Command()
	command.SilenceErrors, command.SilenceUsage = true, true
	command.SetArgs(args)
	command.SetOut(out)
	command.SetErr(notes)
	return command.ExecuteContext(ctx)
}

func TestEventsAreLaidOutAsTextAndSilentNodesAreNamed(t *testing.T) {
	t.Parallel()
	address := answering(t, `{"events":[
		{"time":"2030-01-31T12:00:00.5Z","node":1,"kind":"setting.changed","resource":"topic:t","outcome":"unknown","details":{"key":"k","new":"a b","old":""}},
		{"time":"2030-01-31T12:00:01Z","node":2,"kind":"access.denied","resource":"group:\u001b","outcome":"denied","principal":"User:x","address":"::1","clientId":"c\n","count":7}],
		"unanswered":[{"node":3,"error":"refused"}]}`)
	var out, notes strings.Builder
	require.NoError(t, runEvents(t.Context(), &out, &notes, "--http", address))
	require.Equal(t, `TIME                      NODE  KIND             RESOURCE    PRINCIPAL  ADDRESS  CLIENT  DETAILS
2030-01-31T12:00:00.500Z     1  setting.changed  topic:t     -          -        -       outcome=unknown key=k old="" new="a b"
2030-01-31T12:00:01.000Z     2  access.denied    group:\x1b  User:x     ::1      c\n     count=7
`, out.String())
	require.Equal(t, "klamm: node 3 did not answer, so its latest events may be missing: refused\n", notes.String())

	require.ErrorContains(t, runEvents(t.Context(), &out, &notes, "--http", address, "--since", "yesterday"), "neither an age")
	require.ErrorContains(t, runEvents(t.Context(), &out, &notes, "--http", answering(t, "{}")), "with no events")
}

func TestEventsAreFilteredAndFollowed(t *testing.T) {
	t.Parallel()
	cluster := brokertest.Start(t, brokertest.HTTP(), brokertest.Topic("older", 1), brokertest.Topic("old", 1))
	for want, args := range map[int][]string{0: {"--until", "1h"}, 1: {"--resource", "old"}, 2: {"--since", "1h", "--kind", "topic,acl"}} {
		var out strings.Builder
		require.NoError(t, runEvents(t.Context(), &out, io.Discard, append(args, "--json", "--http", cluster.HTTPAddr())...))
		require.Equal(t, want, strings.Count(out.String(), "\n"), args)
	}

	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	reader, writer := io.Pipe()
	go func() {
		_ = writer.CloseWithError(runEvents(ctx, writer, io.Discard, "--json", "--follow", "--limit", "1", "--kind", "topic", "--http", cluster.HTTPAddr()))
	}()
	lines := bufio.NewScanner(reader)
	require.True(t, lines.Scan(), lines.Err())
	require.Contains(t, lines.Text(), `"kind":"topic.created"`)

	client, err := kgo.NewClient(kgo.SeedBrokers(cluster.Addrs()...))
	require.NoError(t, err)
	defer client.Close()
	_, err = kadm.NewClient(client).DeleteTopic(ctx, "old")
	require.NoError(t, err)
	require.True(t, lines.Scan(), lines.Err())
	require.Contains(t, lines.Text(), `"kind":"topic.deleted","resource":"topic:old"`)
	interrupt()
	require.False(t, lines.Scan())
	require.NoError(t, lines.Err())
}
