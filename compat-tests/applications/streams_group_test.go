package applications

import (
	"regexp"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/compat-tests/internal/rig"
)

func TestStreamsGroupWarmsUpRoutesQueriesAndFailsOverToStandbys(t *testing.T) {
	s := openShop(t)
	alter := &kmsg.IncrementalAlterConfigsRequest{Resources: []kmsg.IncrementalAlterConfigsRequestResource{{
		ResourceType: kmsg.ConfigResourceTypeGroupConfig, ResourceName: "shop",
		Configs: []kmsg.IncrementalAlterConfigsRequestResourceConfig{
			{Name: "streams.num.standby.replicas", Value: new("1")}, {Name: "streams.num.warmup.replicas", Value: new("2")},
		},
	}}}
	altered, err := alter.RequestWith(t.Context(), s.client)
	require.NoError(t, err)
	require.Zero(t, altered.Resources[0].ErrorCode)

	// The endpoints are only names to the job, which listens on neither.
	first := s.start(t.TempDir(), "group.protocol=streams", "application.server=localhost:1")
	s.sell(500)
	s.awaitCommit(first)
	awaitRoutes(first, `0=1\[\], 1=1\[\]`)

	second := s.start(t.TempDir(), "group.protocol=streams", "application.server=localhost:2")
	second.Await("a warm-up task", func() bool {
		return slices.ContainsFunc(s.members(), func(m kmsg.StreamsGroupDescribeResponseGroupMember) bool { return len(m.Assignment.WarmupTasks) > 0 })
	})
	for _, job := range []*rig.Process{first, second} {
		awaitRoutes(job, `0=1\[2\], 1=2\[1\]`)
	}
	s.sell(500)
	s.awaitCommit(second)

	s.sellUntilInTransaction(first)
	first.Kill()
	awaitRoutes(second, `0=2\[\], 1=2\[\]`)
	s.sell(500)
	s.awaitCommit(second)
	s.requireExact(second)
}

// awaitRoutes waits until a job prints where queries go: for each partition, the port of its active task and those of its standbys.
func awaitRoutes(job *rig.Process, routes string) {
	printed := regexp.MustCompile(`routes \{` + routes + `\}`)
	job.Await("the routes "+routes, func() bool { return printed.MatchString(job.Log()) })
}

func (s *shop) members() []kmsg.StreamsGroupDescribeResponseGroupMember {
	request := &kmsg.StreamsGroupDescribeRequest{Groups: []string{"shop"}}
	response, err := request.RequestWith(s.t.Context(), s.client.Broker(int(s.coordinator("shop").ID)))
	require.NoError(s.t, err)
	return response.Groups[0].Members
}
