package endtoend

import (
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/klamm/klamm/broker/brokertest"
)

// site is a cluster's HTTP port as one client calls it.
type site struct {
	*brokertest.Cluster
	t       *testing.T
	base    string
	http    *http.Client
	headers map[string]string
}

func openSite(t *testing.T, options ...brokertest.Option) site {
	cluster := brokertest.Start(t, append(options, brokertest.HTTP())...)
	return siteAt(t, cluster, cluster.HTTPAddr())
}

func siteAt(t *testing.T, cluster *brokertest.Cluster, address string) site {
	return site{Cluster: cluster, t: t, base: "http://" + address, http: &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}}
}

func (s site) with(headers map[string]string) site {
	s.headers = headers
	return s
}

// open takes "METHOD PATH BODY". A path with no leading slash is below /api/v1/.
func (s site) open(line string) *http.Response {
	s.t.Helper()
	parts := append(strings.SplitN(line, " ", 3), "")
	if !strings.HasPrefix(parts[1], "/") {
		parts[1] = "/api/v1/" + parts[1]
	}
	request, err := http.NewRequestWithContext(s.t.Context(), parts[0], s.base+parts[1], strings.NewReader(parts[2]))
	require.NoError(s.t, err)
	for name, value := range s.headers {
		request.Header.Set(name, value)
	}
	request.Host = s.headers["Host"]
	response, err := s.http.Do(request)
	require.NoError(s.t, err)
	s.t.Cleanup(func() { _ = response.Body.Close() })
	return response
}

func (s site) expect(status int, line string) string {
	s.t.Helper()
	response := s.open(line)
	body, err := io.ReadAll(response.Body)
	require.NoError(s.t, err)
	require.Equal(s.t, status, response.StatusCode, "%.200s with %v: %s", line, s.headers, body)
	s.holdAgainstOpenAPI(line, response, string(body))
	return string(body)
}

func fetchJSON[T any](s site, line string) (answer T) {
	s.t.Helper()
	require.NoError(s.t, json.Unmarshal([]byte(s.expect(http.StatusOK, line)), &answer))
	return answer
}

func (s site) kafka(options ...kgo.Opt) *kgo.Client {
	return connect(s.t, s.Addrs(), append([]kgo.Opt{kgo.RecordPartitioner(kgo.ManualPartitioner())}, options...)...)
}

type shownBytes struct {
	Format, Text string
	Truncated    bool
}

type shownRecord struct {
	Partition  int32
	Offset     int64
	Key, Value *shownBytes
}

type recordPage struct {
	Records []shownRecord
	Next    string
	More    bool
}

func valuesOf(records []shownRecord) (texts []string) {
	for _, record := range records {
		texts = append(texts, record.Value.Text)
	}
	return texts
}
