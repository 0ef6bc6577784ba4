package clients

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
)

var scenarios = []struct {
	name string
	play func(*stage)
}{
	{"records", keysHeadersAndNulls},
	{"gzip", compressedWith("gzip", 1)},
	{"snappy", compressedWith("snappy", 2)},
	{"lz4", compressedWith("lz4", 3)},
	{"zstd", compressedWith("zstd", 4)},
	{"seek", seekByTime},
	{"group", groupGrowsAndShrinks},
	{"commit", manualCommitAndResume},
	{"regex", regexSubscription},
	{"admin", adminCalls},
	{"transactions", abortThenCommit},
	{"read-committed", readCommitted},
	{"PLAIN", logInWith("PLAIN")},
	{"SCRAM-SHA-256", logInWith("SCRAM-SHA-256")},
	{"SCRAM-SHA-512", logInWith("SCRAM-SHA-512")},
	{"OAUTHBEARER", logInWith("OAUTHBEARER")},
	{"TLS", overTLS},
}

func keysHeadersAndNulls(s *stage) {
	s.createTopic(s.name, 1)
	records := []record{
		{Key: new("key"), Value: new("value"), Headers: [][2]string{{"trace", "a1"}, {"origin", "test"}}},
		{Value: new("no key")},
		{Key: new("tombstone")},
		{Key: new("schlüssel"), Value: new("größer 峡谷")},
	}
	for i := range records {
		records[i].Topic, records[i].Offset = s.name, int64(i)
	}
	s.do(job{Action: "produce", Records: records})
	require.Equal(s, records, s.check(job{Action: "read", Count: len(records)}))
	require.Equal(s, records, s.do(job{Action: "read", Count: len(records)}))
}

func compressedWith(codec string, attribute uint8) func(*stage) {
	return func(s *stage) {
		s.createTopic(s.name, 1)
		// A client may send a batch plain if compressing does not shrink it.
		var texts []string
		for i := range 20 {
			texts = append(texts, fmt.Sprint(i, strings.Repeat(" again and again", 100)))
		}
		s.do(job{Action: "produce", Codec: codec, Records: withValues(texts...)})
		require.Equal(s, texts, values(s.do(job{Action: "read", Count: len(texts)})))

		reader, err := kgo.NewClient(kgo.SeedBrokers(s.broker.Addr), kgo.ConsumeTopics(s.name))
		require.NoError(s, err)
		defer reader.Close()
		stored := reader.PollFetches(s.Context()).Records()
		require.NotEmpty(s, stored)
		for _, r := range stored {
			require.Equal(s, attribute, r.Attrs.CompressionType())
		}
	}
}

func seekByTime(s *stage) {
	s.createTopic(s.name, 1)
	first := time.Now().Add(-time.Hour).Truncate(time.Second)
	var records []*kgo.Record
	for i := range 5 {
		records = append(records, &kgo.Record{Value: fmt.Append(nil, i), Timestamp: first.Add(time.Duration(i) * time.Minute)})
	}
	s.seed(records...)
	require.Equal(s, []string{"2", "3", "4"}, values(s.do(job{Action: "read", Count: 3, Since: first.Add(90 * time.Second).UnixMilli()})))
}

func groupGrowsAndShrinks(s *stage) {
	s.createTopic(s.name, 4)
	round := func(name string, members ...*member) {
		for partition := range int32(4) {
			value := fmt.Sprint(name, partition)
			s.seed(&kgo.Record{Partition: partition, Value: []byte(value)})
			s.await("a member to receive "+value, func() bool {
				require.False(s, s.Failed())
				return slices.ContainsFunc(members, func(m *member) bool { return m.received(value) })
			})
		}
	}
	first := s.join()
	s.awaitShares(4)
	round("alone", first)

	second := s.join()
	s.awaitShares(2, 2)
	round("shared", first, second)

	second.leave()
	s.awaitShares(4)
	round("again", first)
}

func manualCommitAndResume(s *stage) {
	s.createTopic(s.name, 1)
	s.check(job{Action: "produce", Records: withValues("a", "b", "c", "d", "e")})
	require.Equal(s, []string{"a", "b"}, values(s.do(job{Action: "join", Count: 2})))

	offsets, err := s.broker.admin.FetchOffsets(s.Context(), s.name)
	require.NoError(s, err)
	require.EqualValues(s, 2, offsets[s.name][0].At)
	require.Equal(s, []string{"c", "d", "e"}, values(s.do(job{Action: "join", Count: 3})))
}

func regexSubscription(s *stage) {
	for _, suffix := range []string{".other", ".in-1", ".in-2"} {
		s.createTopic(s.name+suffix, 1)
		s.seed(&kgo.Record{Topic: s.name + suffix, Value: []byte(suffix)})
	}
	require.ElementsMatch(s, []string{".in-1", ".in-2"}, values(s.do(job{Action: "join", Pattern: "^" + s.name + ".in-.*", Count: 2})))
}

func adminCalls(s *stage) {
	require.Equal(s, []record{{Key: new("3"), Value: new("12345678")}}, s.do(job{Action: "admin"}))
	s.await("the topic to be gone", func() bool {
		topics, err := s.broker.admin.ListTopics(s.Context())
		return err == nil && !topics.Has(s.name)
	})
}

func abortThenCommit(s *stage) {
	s.createTopic(s.name, 1)
	s.do(job{Action: "produce", Transaction: "abort", Records: withValues("x", "y")})
	s.do(job{Action: "produce", Transaction: "commit", Records: withValues("a", "b")})
	committed := s.check(job{Action: "read", Count: 2})
	require.Equal(s, []string{"a", "b"}, values(committed))
	require.EqualValues(s, 3, committed[0].Offset, "the aborted records and their marker come first")
}

func readCommitted(s *stage) {
	s.createTopic(s.name, 1)
	s.check(job{Action: "produce", Transaction: "commit", Records: withValues("a")})
	s.check(job{Action: "produce", Transaction: "abort", Records: withValues("x", "y")})
	s.check(job{Action: "produce", Transaction: "commit", Records: withValues("b")})
	require.Equal(s, []string{"a", "b"}, values(s.do(job{Action: "read", Count: 2})))
}

func logInWith(mechanism string) func(*stage) {
	return func(s *stage) { roundTrip(s, job{Bootstrap: s.broker.Listeners["SASL"], Mechanism: mechanism}) }
}

func overTLS(s *stage) {
	roundTrip(s, job{Bootstrap: s.broker.Listeners["TLS"], Mechanism: "PLAIN", CA: s.broker.ca})
}

func roundTrip(s *stage, j job) {
	s.createTopic(s.name, 1)
	j.Action, j.Records = "produce", withValues("in")
	s.do(j)
	j.Action, j.Count = "read", 1
	require.Equal(s, []string{"in"}, values(s.do(j)))
}
