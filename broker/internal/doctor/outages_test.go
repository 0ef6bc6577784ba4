package doctor

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/broker/internal/observe"
)

func TestLagInAnOfflinePartitionIsUnknownAndKeepsItsPast(t *testing.T) {
	p := newPatient()
	p.stopCommitting()
	p.place(metadata.NoLeader, 1)
	p.Survey.Partitions = nil
	p.Survey.Recalled = map[observe.Subject]observe.Course{{TopicPartition: orders, Figure: observe.HighWatermark}: {{Ended: 10 * second, Series: line(1200, 2500)}}}
	require.Contains(t, encoded(t, p), `"lag":null,"lagSeconds":null,"produceRate":null,"consumeRate":null,"catchUpSeconds":null,"knownLag":0,"offline":1`)
	require.Contains(t, encoded(t, p), `"committed":1000,"fetched":-1,"end":null,"lag":null`)

	p.Group = "billing"
	report := Examine(t.Context(), p.Case)
	require.Equal(t, UnderReplicated, report.Findings[0].Kind, "the group's own report has the cause")
	require.Nil(t, report.Groups[0].LagAt(5*second))
	require.EqualValues(t, 1500, *report.Groups[0].LagAt(10 * second))
	require.EqualValues(t, 200, *report.Groups[0].LagAt(30 * second))

	// The leader is back, with two seconds of history.
	p.Survey.Partitions = []observe.Partition{{TopicPartition: orders, HighWatermark: observe.Series{{Age: 2 * second, Value: 2600}, {Value: 2600}}}}
	group := Examine(t.Context(), p.Case).Groups[0]
	require.EqualValues(t, 1600, *group.LagAt(second))
	require.Nil(t, group.LagAt(5*second))
	require.EqualValues(t, 1500, *group.LagAt(10 * second))
}

func TestHistoryOutlastsItsCoordinator(t *testing.T) {
	p := newPatient()
	p.group.Commits[0].Offset = observe.Series{{Age: 2 * second, Value: 2450}, {Value: 2450}}
	p.Survey.Recalled = map[observe.Subject]observe.Course{{TopicPartition: orders, Figure: observe.Committed, Group: "billing"}: {{Ended: 15 * second, Series: line(100, 400)}}}
	group := Examine(t.Context(), p.Case).Groups[0]
	require.Equal(t, 75*time.Second, group.HistorySpan())
	require.Nil(t, group.LagAt(5*second))
	require.EqualValues(t, 600, *group.LagAt(15 * second))
}

func TestWithoutAControllerReplicasAreJudgedByWhoAnswers(t *testing.T) {
	p := newPatient()
	p.place(2, 1, 2)
	p.Survey.Partitions, p.Survey.Silent = nil, []int32{2}
	require.Empty(t, Examine(t.Context(), p.Case).Findings, "a controller is about to elect another leader")
	p.Survey.NoController = true
	findings := Examine(t.Context(), p.Case).Findings
	require.Len(t, findings, 2)
	require.Equal(t, NoController, findings[0].Kind)
	require.Equal(t, Critical, findings[1].Severity)
	require.Contains(t, findings[1].Evidence, "is offline")
}
