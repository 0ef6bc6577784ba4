package endtoend

import (
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
)

// No ACL of the group's owner is looked at, so these two conditions are all that protects a topic.
func TestOnlyATopicThatIsMeantForDeadLettersGetsThem(t *testing.T) {
	t.Parallel()
	q := startQueue(t)
	admin := kadm.NewClient(q.client)
	q.startAt(0)
	alice := q.member("alice")
	for offset, c := range []struct {
		topic, enabled string
		letters        int64
	}{{"dlq.closed", "false", 0}, {"payments", "true", 0}, {"dlq.open", "true", 1}} {
		_, err := admin.CreateTopic(t.Context(), 1, 1, map[string]*string{"errors.deadletterqueue.group.enable": &c.enabled}, c.topic)
		require.NoError(t, err)
		q.configure("errors.deadletterqueue.topic.name", c.topic)
		q.produce(q.client, 1)
		require.Len(t, alice.fetch(patience), 1)
		require.Zero(t, alice.acknowledge(int64(offset), reject))
		q.eventually(func() bool { return q.standing(q.leader("t")) == [2]int64{int64(offset) + 1, 0} })

		ends, err := admin.ListEndOffsets(t.Context(), c.topic)
		require.NoError(t, err)
		require.NoError(t, ends.Error())
		require.Equal(t, c.letters, ends[c.topic][0].Offset, c.topic)
	}
}
