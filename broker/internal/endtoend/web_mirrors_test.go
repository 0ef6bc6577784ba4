package endtoend

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/klamm/klamm/broker/brokertest"
	"github.com/klamm/klamm/internal/mirroradmin"
)

func TestMirrorsAreShownOverHTTPWithTheVisitorsRights(t *testing.T) {
	t.Parallel()
	source, s := newSide(t, brokertest.Topic("secret", 1), brokertest.Topic("public", 1)), openSite(t, secured)
	admin, visitor := s.as("admin", "admin"), s.as("mallory", "mallory")
	require.JSONEq(t, `{"mirrors": []}`, admin.expect(http.StatusOK, "GET /api/v1/mirrors"))
	require.NotContains(t, admin.expect(http.StatusOK, "GET /metrics"), "klamm_mirror_")
	source.write(source.client, "public", 3)
	sideAt(t, s.Addrs()...).mirror(source)

	admin.awaitMetric(2, "mirror_topics", `mirror="m"`, `state="copying"`)
	admin.awaitMetric(0, "mirror_lag_records", `mirror="m"`)
	require.Contains(t, admin.expect(http.StatusOK, "GET /api/v1/topics/public"), `"mirror":"m"`)
	require.Contains(t, admin.expect(http.StatusOK, "GET /api/v1/topics/public/settings"), `"followed":true`)
	_, err := source.admin.DeleteTopic(bounded(t), "secret")
	require.NoError(t, err)
	admin.awaitMetric(1, "mirror_topics", `state="stopped"`)
	require.Contains(t, admin.expect(http.StatusOK, "GET /api/v1/doctor"), "mirror-stopped")

	visitor.expect(http.StatusForbidden, "GET /api/v1/mirrors")
	_, err = kadm.NewClient(s.kafka()).CreateACLs(t.Context(),
		kadm.NewACLs().Allow("User:mallory").Clusters().Topics("public").Operations(kadm.OpDescribe).ResourcePatternType(kadm.ACLPatternLiteral))
	require.NoError(t, err)
	topics := fetchJSON[struct{ Mirrors []mirroradmin.Status }](visitor, "GET /api/v1/mirrors").Mirrors[0].Topics
	require.Len(t, topics, 1)
	require.Equal(t, "public", topics[0].Name)
	require.NotContains(t, visitor.expect(http.StatusOK, "GET /api/v1/doctor"), "secret")
}
