package web

import (
	"net"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/broker/internal/config"
	"github.com/klamm/klamm/coordinator/offsetlog"
)

func TestContainersNamesWorkOnlyWhereContainersCanReach(t *testing.T) {
	settings, _, err := config.Load(config.Sources{Overrides: map[string]string{"advertised.listeners": "PLAINTEXT://Kafka.example:9092"}})
	require.NoError(t, err)
	networked := newHostPolicy(":9080", &net.TCPAddr{IP: net.IPv6unspecified}, settings)
	loopback := newHostPolicy("127.0.0.1:9080", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}, settings)
	for _, host := range []string{"kafka-1:9080", "host.docker.internal", "kafka.default.svc", "kafka-0.kafka.default.svc.cluster.local.:80"} {
		require.True(t, networked.allows(host), host)
		require.False(t, loopback.allows(host), host)
	}
	require.True(t, loopback.allows("kafka.example:9080"))
	require.False(t, networked.allows("kafka.local.rebound.example"))
}

func FuzzCursor(f *testing.F) {
	f.Add("0:1,7:9223372036854775807")
	f.Add("1:,-1:2")
	f.Add("packed:AgQF,3:unknown,all")
	f.Add("0:0,3:9,all,since:17,topic:AAAAAAAAAAAAAAAAAAAAAQ")
	f.Fuzz(func(t *testing.T, text string) {
		if parsed, ok := parseCursor(text); ok {
			again, _ := parseCursor(parsed.String())
			require.Equal(t, parsed, again)
		}
	})
}

func FuzzAnyRecordCanBeShown(f *testing.F) {
	f.Add([]byte("\x00\x07\x00\x01g\x00\x01m"), []byte("\x00\x00\x020123456789abcdef\x02\x00\x00\x00\x01\x00\x00"), uint8(200))
	f.Add([]byte("\x00\x01\x00\x01g\x00\x01t\x00\x00\x00\x00"), []byte("\x00\x03\xff"), uint8(1))
	f.Add([]byte("é€"), []byte("\x80\x80\x80\x80\x80"), uint8(3))
	f.Fuzz(func(t *testing.T, key, value []byte, limit uint8) {
		key, value = offsetlog.Decode(key, value)
		for _, data := range [][]byte{key, value} {
			if view := viewBytes(data, int(limit)); view != nil {
				require.True(t, utf8.ValidString(view.Text))
				require.LessOrEqual(t, len(view.Text), 2*int(limit))
			}
		}
	})
}
