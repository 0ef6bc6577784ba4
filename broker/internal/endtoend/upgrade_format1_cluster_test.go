package endtoend

import (
	"fmt"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/internal/testkit/formats"
)

func TestFormat1ClusterOpensWhole(t *testing.T) {
	t.Parallel()
	for ending, want := range map[string]struct{ topics, values []string }{
		"stopped": {[]string{"early", "late"}, []string{"5"}},
		// The last change was never acknowledged, so it may or may not commit.
		"killed": {[]string{"early", "late", "missed"}, []string{"6", "7"}},
	} {
		t.Run(ending, func(t *testing.T) {
			t.Parallel()
			dir := filepath.Join(formats.Unpack(t, "format-1-cluster.tar.zst"), ending)
			for _, start := range []string{"converting", "converted"} {
				o := openBrokers(t, dir, 3, nil)
				for _, topic := range want.topics {
					records := o.read(topic, 9)
					require.Len(t, records, 10)
					for i, record := range records {
						assert.Equal(t, fmt.Sprint(topic, " ", i), string(record.Value))
					}
					for _, addr := range o.Addrs() {
						assert.Len(t, partitionsOf(t, addr, topic), 1)
					}
				}
				described, err := o.admin.DescribeTopicConfigs(o.ctx, "early")
				require.NoError(t, err)
				configs := described[0].Configs
				at := slices.IndexFunc(configs, func(c kadm.Config) bool { return c.Key == "flush.messages" })
				assert.Contains(t, want.values, configs[at].MaybeValue())
				for _, addr := range o.Addrs() {
					versions := ask[*kmsg.ApiVersionsResponse](t, addr, &kmsg.ApiVersionsRequest{ClientSoftwareName: "a", ClientSoftwareVersion: "1", NodeID: -1})
					assert.True(t, slices.ContainsFunc(versions.FinalizedFeatures, func(feature kmsg.ApiVersionsResponseFinalizedFeature) bool {
						return feature.Name == "streams.version" && feature.MaxVersionLevel == 1
					}), "streams groups are on at %s: %v", addr, versions.FinalizedFeatures)
				}
				createTopic(t, o.Addrs()[2], start, 1, 3)
				for _, dataDir := range o.DataDirs() {
					assert.NoFileExists(t, filepath.Join(dataDir, "raft", "raft.db"))
				}
				require.NoError(t, o.Close())
			}
		})
	}
}
