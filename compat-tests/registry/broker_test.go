package registry

import (
	"errors"
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/sr"

	"github.com/klamm/klamm/compat-tests/internal/rig"
)

// broker serves the registry below /registry on its HTTP port, and on a port of its own.
type broker struct {
	*rig.Node
	httpURL, ownURL string
	user, password  string
}

// endpoint is what a client is told of the registry.
type endpoint struct {
	URL      string `json:"url"`
	User     string `json:"user"`
	Password string `json:"password"`
}

func startBroker(t *testing.T, login bool) *broker {
	httpAddr, ownAddr := rig.FreeAddress(t), rig.FreeAddress(t)
	b := &broker{httpURL: "http://" + httpAddr + "/registry", ownURL: "http://" + ownAddr}
	options := rig.Options{Args: []string{"--http", httpAddr, "--registry", ownAddr}, Settings: map[string]string{"klamm.sync.acks": "false"}}
	if login {
		b.user, b.password = "alice", "a-secret"
		options.Listeners = map[string]string{"SASL": "SASL_PLAINTEXT"}
		options.Settings["sasl.enabled.mechanisms"] = "PLAIN"
		options.Settings["listener.name.sasl.plain.sasl.jaas.config"] =
			fmt.Sprintf("org.apache.kafka.common.security.plain.PlainLoginModule required user_%s=%q;", b.user, b.password)
	}
	b.Node = rig.StartKlamm(t, options).Nodes[0]
	for _, url := range []string{b.httpURL, b.ownURL} {
		client := b.at(url).client(t)
		b.Await("the registry at "+url, func() bool {
			_, err := client.Subjects(t.Context())
			return err == nil
		})
		if login {
			var refusal *sr.ResponseError
			_, err := endpoint{URL: url}.client(t).Subjects(t.Context())
			require.ErrorAs(t, err, &refusal)
			require.Equal(t, http.StatusUnauthorized, refusal.StatusCode)
		}
	}
	return b
}

func (b *broker) at(url string) endpoint { return endpoint{url, b.user, b.password} }

func (e endpoint) client(t *testing.T) *sr.Client {
	options := []sr.ClientOpt{sr.URLs(e.URL), sr.HTTPClient(&http.Client{Timeout: rig.Patience})}
	if e.User != "" {
		options = append(options, sr.BasicAuth(e.User, e.Password))
	}
	client, err := sr.NewClient(options...)
	require.NoError(t, err)
	return client
}

// errorCode returns the registry's code for an error, or 0.
func errorCode(err error) int {
	if refusal, ok := errors.AsType[*sr.ResponseError](err); ok {
		return refusal.ErrorCode
	}
	return 0
}
