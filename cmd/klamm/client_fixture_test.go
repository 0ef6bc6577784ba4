package main

import (
	"context"
	"encoding/json"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/klamm/klamm/broker/brokertest"
)

// shell runs the commands against one cluster.
type shell struct {
	t       *testing.T
	address string
}

func newShell(t *testing.T, options ...brokertest.Option) shell {
	return shell{t, brokertest.Start(t, options...).Addrs()[0]}
}

func (s shell) execute(input string, out io.Writer, words ...string) error {
	return executeWith(s.t.Context(), strings.NewReader(input), out, io.Discard, words...)
}

func executeWith(ctx context.Context, in io.Reader, out, notes io.Writer, words ...string) error {
	root := newRootCommand()
	root.SetArgs(words)
	root.SetIn(in)
	root.SetOut(out)
	root.SetErr(notes)
	return root.ExecuteContext(ctx)
}

// notes returns what a command that succeeds writes to standard error.
func (s shell) notes(input, line string) string {
	s.t.Helper()
	var notes strings.Builder
	require.NoError(s.t, executeWith(s.t.Context(), strings.NewReader(input), io.Discard, &notes, append(strings.Fields(line), "-b", s.address)...), line)
	return notes.String()
}

func (s shell) try(input, line string) (string, error) {
	var out strings.Builder
	err := s.execute(input, &out, append(strings.Fields(line), "-b", s.address)...)
	return out.String(), err
}

func (s shell) pipe(input, line string) string {
	s.t.Helper()
	out, err := s.try(input, line)
	require.NoError(s.t, err, line)
	return out
}

func (s shell) run(line string) string { s.t.Helper(); return s.pipe("", line) }

func (s shell) fails(input, line string, words ...string) {
	s.t.Helper()
	_, err := s.try(input, line)
	for _, word := range words {
		require.ErrorContains(s.t, err, word, line)
	}
}

func (s shell) rows(line string) (rows []map[string]any) {
	s.t.Helper()
	require.NoError(s.t, json.Unmarshal([]byte(s.run(line+" --json")), &rows))
	return rows
}

func (s shell) client(options ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(append(options, kgo.SeedBrokers(s.address))...)
	require.NoError(s.t, err)
	s.t.Cleanup(client.Close)
	return client
}
