package connect

import (
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// echoLogin answers with the request's login as the one subject.
var echoLogin = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
	login := r.Header.Get("Authorization")
	if user, password, ok := r.BasicAuth(); ok {
		login = user + ":" + password
	}
	fmt.Fprintf(w, "[%q]", r.URL.Path+" "+login)
})

func askRegistry(t *testing.T, r Registry, p Properties, meant Meant) (string, error) {
	client, err := r.Client(Properties{"security.protocol": "PLAINTEXT", "ssl.truststore.location": ""}.With(p), meant)
	if err != nil {
		return "", err
	}
	answer, err := client.Subjects(t.Context())
	return strings.Join(answer, ""), err
}

func TestARegistryGetsOnlyTheLoginThatIsMeantForIt(t *testing.T) {
	server := httptest.NewServer(echoLogin)
	defer server.Close()
	address, byURL := server.Listener.Addr().String(), Registry{url: server.URL}
	kafka := Properties{"security.protocol": "SASL_PLAINTEXT", "sasl.username": "kafka", "sasl.password": "secret"}
	for _, c := range []struct {
		want     string
		registry Registry
		more     Properties
		meant    Meant
	}{
		{"/registry/subjects kafka:secret", Registry{http: address}, nil, Meant{}},
		{"/subjects ", byURL, nil, Meant{}},
		{"/subjects ", byURL, Properties{"security.protocol": "SASL_SSL"}, Meant{}},
		{"/subjects ", Registry{}, Properties{"schema.registry.url": server.URL + ", " + server.URL}, Meant{}},
		{"/subjects kafka:secret", byURL, nil, Meant{Login: true}},
		{"/subjects kafka:secret", byURL, Properties{"basic.auth.credentials.source": "SASL_INHERIT"}, Meant{}},
		{"/subjects own:a:b", byURL, Properties{"schema.registry.basic.auth.user.info": "own:a:b"}, Meant{}},
		{"/subjects Bearer t", byURL, Properties{"bearer.auth.token": "t"}, Meant{}},
		{"/api/subjects own:a/b", Registry{url: "http://own:a%2Fb@" + address + "/api/"}, nil, Meant{}},
	} {
		got, err := askRegistry(t, c.registry, kafka.With(c.more), c.meant)
		require.NoError(t, err)
		require.Equal(t, c.want, got, "%+v", c)
		require.Empty(t, c.more.Ignored())
	}
	for _, password := range []string{"hun/ter2", "12/hunter2", "hun,ter2", "hun%ter2"} {
		_, err := askRegistry(t, Registry{url: "http://own:" + password + "@" + address}, nil, Meant{})
		require.ErrorContains(t, err, "%2F")
		require.NotContains(t, err.Error(), "ter2")
	}
}

func TestARegistryIsReachedOverTLS(t *testing.T) {
	server := httptest.NewTLSServer(echoLogin)
	defer server.Close()
	authority := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	_, err := askRegistry(t, Registry{url: server.URL}, nil, Meant{})
	require.ErrorContains(t, err, "certificate")
	_, err = askRegistry(t, Registry{url: server.URL}, Properties{"schema.registry.ssl.truststore.certificates": authority}, Meant{})
	require.NoError(t, err)
	secure := Properties{"security.protocol": "SSL", "ssl.truststore.certificates": authority}
	for _, registry := range []Registry{{url: server.URL}, {http: server.Listener.Addr().String()}, {url: "http://" + server.Listener.Addr().String()}} {
		_, err = askRegistry(t, registry, secure, Meant{TLS: true})
		require.NoError(t, err)
	}
}
