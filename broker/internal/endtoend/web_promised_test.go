package endtoend

import (
	"net/http"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/klamm/klamm/broker/brokertest"
	"github.com/klamm/klamm/internal/testkit/promised"
)

func TestPromisedMetricsAndLabelsExist(t *testing.T) {
	t.Parallel()
	s := openSite(t, brokertest.Topic("t", 1), brokertest.Setting("offsets.topic.num.partitions", "1"))
	s.expect(http.StatusOK, `POST topics/t/records {"value":"v"}`)
	var lagging kadm.Offsets
	lagging.AddOffset("t", 0, 0, -1)
	require.NoError(t, kadm.NewClient(s.kafka()).CommitAllOffsets(t.Context(), "g", lagging))

	series, label := regexp.MustCompile(`(?m)^(klamm_\w+|go_gc_heap_live_bytes)(.*)`), regexp.MustCompile(`[{,](\w+)="`)
	var lines []string
	for _, found := range series.FindAllStringSubmatch(s.expect(http.StatusOK, "GET /metrics"), -1) {
		lines = append(lines, found[1])
		for _, name := range label.FindAllStringSubmatch(found[2], -1) {
			lines = append(lines, found[1]+" by "+name[1])
		}
	}
	promised.Hold(t, "metrics", lines)
}
