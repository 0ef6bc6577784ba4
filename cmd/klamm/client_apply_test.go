package main

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/klamm/klamm/broker"
	"github.com/klamm/klamm/broker/brokertest"
	"github.com/klamm/klamm/internal/seed"
)

// seedWith writes a seed file, and beside it others, which are given by name and text.
func seedWith(t *testing.T, text string, others ...string) string {
	directory := t.TempDir()
	for others = append(others, "seed.yaml", text); len(others) > 0; others = others[2:] {
		require.NoError(t, os.WriteFile(filepath.Join(directory, others[0]), []byte(others[1]), 0o600))
	}
	return filepath.Join(directory, "seed.yaml")
}

// applied returns the steps of klamm apply, each as ACTION KIND NAME.
func (s shell) applied(arguments string) (steps []string) {
	s.t.Helper()
	var plan struct{ Steps []seed.Step }
	require.NoError(s.t, json.Unmarshal([]byte(s.run("apply --json "+arguments)), &plan))
	for _, step := range plan.Steps {
		steps = append(steps, fmt.Sprint(step.Action, " ", step.Kind, " ", step.Name))
	}
	return steps
}

func (s shell) endOffsets(topic string) (total int64) {
	ends, err := kadm.NewClient(s.client()).ListEndOffsets(s.t.Context(), topic)
	require.NoError(s.t, err)
	ends.Each(func(end kadm.ListedOffset) { total += end.Offset })
	return total
}

func TestApplyShowsItsPlanAndThenHasNothingToDo(t *testing.T) {
	t.Parallel()
	cluster := brokertest.Start(t, brokertest.HTTP(), brokertest.Topic("orders", 1))
	s, registry := shell{t, cluster.Addrs()[0]}, " --http "+cluster.HTTPAddr()
	file := registry + " " + seedWith(t, `
settings: {log.retention.ms: 7200000}
topics:
  - {name: orders, partitions: 2, settings: {cleanup.policy: [compact, delete], min.cleanable.dirty.ratio: 0.10}, records: orders.jsonl}
  - name: notes
    records: [{value: no, headers: {from: 010}}]
schemas:
  - {subject: orders-value, file: order.proto}
`, "order.proto", `syntax = "proto3"; import "money.proto"; message Order { Money price = 1; }`,
		"money.proto", `syntax = "proto3"; message Money { int32 cents = 1; }`,
		"orders.jsonl", `{"key":"a","value":{"price":{"cents":5}}}`+"\n"+`{"key":"a","value":null}`)
	plan := []string{
		"change setting log.retention.ms", "change topic orders", "create topic notes",
		"create schema money.proto", "create schema orders-value", "load records orders", "load records notes",
	}
	require.Equal(t, plan, s.applied("--dry-run"+file))
	require.Equal(t, plan, s.applied(file))
	for _, step := range s.applied(file) {
		require.True(t, strings.HasPrefix(step, "keep "), step)
	}
	orders := strings.Split(s.run("consume orders -e --json --decode"+registry), "\n")
	require.Len(t, orders, 3)
	require.Contains(t, orders[0], `"key":"a","value":{"price":{"cents":5}}`)
	require.Contains(t, orders[1], `"key":"a","value":null`)
	require.Contains(t, s.run("consume notes -e --json"), `"value":"no","headers":[{"key":"from","value":"010"}]`)

	s.pipe("later\n", "produce notes")
	require.NoError(t, executeWith(t.Context(), nil, io.Discard, io.Discard, "reset", "--http", cluster.HTTPAddr()))
	require.NotContains(t, s.run("topics"), "notes")
}

func TestApplyRefusesBeforeItChangesAnything(t *testing.T) {
	t.Parallel()
	cluster := brokertest.Start(t, brokertest.HTTP(), brokertest.Topic("wide", 3))
	s := shell{t, cluster.Addrs()[0]}
	for rest, words := range map[string]string{
		"  - name: wide\n    partitions: 2":                                                         ":4: topic wide has 3 partitions",
		"  - name: wide\n    replicas: 2":                                                           ":4: topic wide has 1 replica, not 2",
		"  - name: n\n    replicas: 2":                                                              ":4: topic n cannot be created",
		"  - name: wide\n    settings:\n      retention.ms: 1e3\n      flush.ms: 1":                 ":5: retention.ms cannot be set",
		"  - name: n\n    settings:\n      flush.ms: 1\n      retension.ms: 1":                      ":6: retension.ms cannot be set",
		"settings:\n  node.id: 3":                                                                   ":4: node.id cannot be set",
		"    records:\n      - {value: v, partition: 1}":                                            ":4: the record names partition 1",
		"    settings: {cleanup.policy: compact}\n    records: [value: v]":                          ":4: the record has no key",
		"    settings: {max.message.bytes: 70}\n    records: [value: too-long-now]":                 ":4: the record takes",
		"    records: [value: x]\nschemas: [{subject: first-value, schema: {type: int}}]":           ":3: the record's value does not fit first-value",
		"schemas:\n  - {subject: s, schema: {type: int}}\n  - {subject: s, schema: {type: string}}": ":5: ",
		"acls:\n  - {principal: 'User:a', topic: t, operations: read}":                              ":4: the cluster has no authorizer",
	} {
		s.fails("", "apply --http "+cluster.HTTPAddr()+" "+seedWith(t, "topics:\n  - name: first\n"+rest), "seed.yaml"+words, "nothing was changed")
	}
	topics, err := kadm.NewClient(s.client()).ListTopicsWithInternal(t.Context())
	require.NoError(t, err)
	require.Equal(t, []string{"wide"}, topics.Names())
}

func TestApplyLoadsOnlyTheRecordsThatAreNew(t *testing.T) {
	t.Parallel()
	s := newShell(t, brokertest.Topic("t", 1))
	with := func(values ...string) string {
		return seedWith(t, "topics: [{name: t, records: [value: "+strings.Join(values, ", value: ")+"]}]")
	}
	s.pipe("x\n", "produce t")
	require.Contains(t, s.applied(with("a", "b")), "load records t")
	s.pipe("y\n", "produce t")
	require.Contains(t, s.applied(with("a", "b", "c")), "load records t")
	require.Contains(t, s.applied(with("a", "b", "c")), "keep records t")
	for _, edited := range []string{with("a", "z", "b", "c"), with("a")} {
		require.Contains(t, s.applied(edited), "skip records t")
	}
	require.Equal(t, "x\na\nb\ny\nc\n", s.run("consume t -e"))

	_, err := kadm.NewClient(s.client()).DeleteRecords(t.Context(), kadm.OffsetsList{{Topic: "t", At: 5}}.Offsets())
	require.NoError(t, err)
	require.Contains(t, s.applied(with("a", "b", "c")), "skip records t")
	require.EqualValues(t, 5, s.endOffsets("t"))
}

func TestAppliesThatFailOrRaceLoadEachRecordOnce(t *testing.T) {
	t.Parallel()
	const records = 600
	cluster := brokertest.Start(t, brokertest.Brokers(3), brokertest.Faults())
	s := shell{t, cluster.Addrs()[0]}
	var lines strings.Builder
	for i := range records {
		fmt.Fprintf(&lines, "{\"key\":\"%d\",\"value\":\"%0100d\"}\n", i, i)
	}
	file := seedWith(t, "topics: [{name: t, partitions: 3, settings: {max.message.bytes: 2000}, records: r.jsonl}]", "r.jsonl", lines.String())
	_, err := cluster.Faults().Disturb(broker.Requests{API: "Produce", Error: "INVALID_RECORD", Times: 1})
	require.NoError(t, err)
	s.fails("", "apply "+file, "apply the file again")
	require.Less(t, s.endOffsets("t"), int64(records))

	fresh := seedWith(t, "topics: [{name: u, partitions: 3, settings: {max.message.bytes: 2000}, records: r.jsonl}]", "r.jsonl", lines.String())
	var racing sync.WaitGroup
	for _, file := range []string{file, file, fresh, fresh, fresh} {
		racing.Go(func() {
			_, err := s.try("", "apply "+file)
			assert.NoError(t, err)
		})
	}
	racing.Wait()
	for _, topic := range []string{"t", "u"} {
		require.EqualValues(t, records, s.endOffsets(topic))
	}
	require.Contains(t, s.applied(file), "keep records t")
}

func TestApplyLoadsATopicAgainThatAResetHasRemoved(t *testing.T) {
	t.Parallel()
	cluster := brokertest.Start(t)
	s, file := shell{t, cluster.Addrs()[0]}, seedWith(t, `topics: [{name: later, records: [{value: a}, {value: b}]}]`)
	for range 3 {
		require.Equal(t, []string{"create topic later", "load records later"}, s.applied(file))
		s.applied(file)
		require.Equal(t, "a\nb\n", s.run("consume later -e"))
		require.NoError(t, cluster.Reset(t.Context()))
	}
}
