package quorum

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"

	metrics "github.com/hashicorp/go-metrics/compat"
	"github.com/stretchr/testify/require"
)

// slowDispatch holds a leader up just after it has sent an entry on its way.
// A measurement is all that Raft lets a test see of that moment.
type slowDispatch struct{ metrics.BlackholeSink }

func (*slowDispatch) AddSampleWithLabels(key []string, _ float32, _ []metrics.Label) {
	if slices.Contains(key, "dispatchLog") {
		<-time.After(time.Millisecond)
	}
}

func measureInto(t *testing.T, sink metrics.MetricSink) {
	_, err := metrics.NewGlobal(&metrics.Config{FilterDefault: true, TimerGranularity: time.Millisecond}, sink)
	require.NoError(t, err)
}

func TestPromotionCommitsThoughItIsAcknowledgedEarly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newTrio(t, time.Second)
		first, promoted := g.members[0], g.members[2].Self()
		require.NoError(t, first.Remove(promoted))
		require.NoError(t, first.Add(promoted))
		synctest.Wait()
		g.stop[1]()
		measureInto(t, new(slowDispatch))
		defer measureInto(t, new(metrics.BlackholeSink))

		promoted.Voter = true
		defer time.AfterFunc(time.Minute, first.Interrupt).Stop()
		require.NoError(t, first.Add(promoted))
	})
}
