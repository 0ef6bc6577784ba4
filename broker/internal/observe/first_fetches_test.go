package observe

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/protocol"
)

func TestAFirstFetchIsKnownOnlyWhereItMustBeTheOwners(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f, name := newFetcher(t, 1), protocol.TopicPartition{Topic: "t"}
		survey := Survey{Started: map[int32]time.Time{1: time.Now()}}
		join := func(group string) {
			time.Sleep(second)
			survey.Groups = append(survey.Groups, Group{ID: group, Members: []Member{
				{ClientID: "app", Host: "h", Joined: time.Now(), Assigned: []protocol.TopicPartition{name}},
			}})
		}
		first := func() map[protocol.TopicPartition]int64 {
			survey.Readers = f.surveyReaders()
			return survey.FirstFetches(f.image, "g")
		}
		f.fetch(0, 0)
		f.fetch(5, 0)
		join("g")
		require.Empty(t, first(), "that connection began before the member joined")

		f.disconnect()
		f.fetch(10, 0)
		require.EqualValues(t, 10, first()[name], "an earlier consumer with its client id does not count")

		for offset := range int64(2 * maxStarts) {
			f.disconnect()
			time.Sleep(2 * reconnectTime)
			f.fetch(20+offset, 0)
		}
		require.LessOrEqual(t, first()[name], int64(10), "reconnecting is not beginning")
		require.NotEmpty(t, first())

		survey.Started[1] = time.Now()
		require.Empty(t, first(), "the broker has restarted since the member joined")

		survey.Started[1] = time.Time{}
		join("other")
		require.Empty(t, first(), "the one connection may be the other group's")
	})
}
