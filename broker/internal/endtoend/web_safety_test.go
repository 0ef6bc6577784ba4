package endtoend

import (
	"bufio"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl/plain"

	"github.com/klamm/klamm/broker/brokertest"
	"github.com/klamm/klamm/broker/internal/peer"
	"github.com/klamm/klamm/internal/testkit/keytest"
	"github.com/klamm/klamm/internal/testkit/wiretest"
)

func TestOtherSitesAreRefused(t *testing.T) {
	t.Parallel()
	s := openSite(t, brokertest.Topic("t", 1), brokertest.Setting("klamm.http.hosts", "*.corp.example"))
	for _, headers := range []map[string]string{
		{"Host": "rebound.example:9080"}, {"Host": "localhost.rebound.example"}, {"Host": "notcorp.example"},
		{"Host": "rebound.example", "Origin": "http://rebound.example", "Sec-Fetch-Site": "same-origin"},
		{"Origin": "http://other.example"}, {"Origin": "null"}, {"Origin": "http://127.0.0.1:1"},
		{"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}, {"Sec-Fetch-Site": "same-site"},
	} {
		for _, line := range []string{"GET topics", "GET /metrics", "DELETE topics/t", `POST topics {"name":"u"}`} {
			s.with(headers).expect(http.StatusForbidden, line)
		}
	}
	for _, headers := range []map[string]string{{"Host": "LOCALHOST:1"}, {"Host": "[::1]:1"}, {"Host": "kafka.corp.example"}, {"Origin": s.base}} {
		s.with(headers).expect(http.StatusOK, "GET topics/t")
	}
	page := s.with(map[string]string{"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}).open("GET /")
	require.Equal(t, http.StatusOK, page.StatusCode, "a link to the console works")
	require.Contains(t, page.Header.Get("Content-Security-Policy"), "default-src 'none'; script-src 'self';")
}

// secured has an open listener first, which HTTP must not take after. Passwords are the users' names.
var secured = brokertest.Settings(map[string]string{
	"listeners":                                       "OPEN://127.0.0.1:0,SAFE://127.0.0.1:0",
	"listener.security.protocol.map":                  "OPEN:PLAINTEXT,SAFE:SASL_PLAINTEXT",
	"inter.broker.listener.name":                      "OPEN",
	"sasl.enabled.mechanisms":                         "PLAIN,SCRAM-SHA-512,OAUTHBEARER",
	"listener.name.safe.plain.sasl.jaas.config":       `org.apache.kafka.common.security.plain.PlainLoginModule required user_admin="admin" user_mallory="mallory";`,
	"listener.name.safe.oauthbearer.sasl.jaas.config": `org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required unsecuredLoginStringClaim_sub="admin";`,
	"klamm.scram.users":                               `sam="sam"`,
	"connection.failed.authentication.delay.ms":       "0",
	"offsets.topic.num.partitions":                    "2",
	"authorizer.class.name":                           "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
	"super.users":                                     "User:admin;User:ANONYMOUS",
})

func (s site) as(user, password string) site {
	return s.with(map[string]string{"Authorization": "Basic " + base64.StdEncoding.EncodeToString([]byte(user+":"+password))})
}

// everyRoute names a topic of two partitions, one on each of two brokers.
var everyRoute = []string{
	"GET /metrics", "GET doctor?group=secret-group", "GET groups/secret-group", "GET topics/secret-topic", "GET topics/secret-topic/records",
	"GET topics/secret-topic/tail", "DELETE topics/secret-topic", `POST topics {"name":"new"}`, "DELETE groups/secret-group/members/m",
	`POST topics/secret-topic/records {"partition":0}`, `POST topics/secret-topic/records {"partition":1}`,
	`POST groups/secret-group/offsets {"topic":"secret-topic","to":"latest"}`, "GET strays", "DELETE brokers/1/strays?path=x",
	"DELETE groups/secret-group",
}

var listings = []string{"GET /", "GET brokers", "GET topics", "GET groups", "GET doctor"}

func TestWithSASLOnlyHealthIsOpen(t *testing.T) {
	t.Parallel()
	s := openSite(t, secured)
	s.expect(http.StatusOK, "GET /healthz")
	s.expect(http.StatusOK, "GET /readyz")
	token := func(expires time.Duration) site {
		encode := base64.RawURLEncoding.EncodeToString
		claims := fmt.Appendf(nil, `{"sub":"olga","exp":%d}`, time.Now().Add(expires).Unix())
		return s.with(map[string]string{"Authorization": "Bearer " + encode([]byte(`{"alg":"none"}`)) + "." + encode(claims) + "."})
	}
	for _, stranger := range []site{s, s.as("admin", "guess"), s.as("admin", ""), token(-time.Hour)} {
		for _, line := range append(listings, everyRoute...) {
			stranger.expect(http.StatusUnauthorized, line)
		}
	}
	s.as("sam", "guess").expect(http.StatusUnauthorized, "GET brokers")
	for user, known := range map[string]site{"admin": s.as("admin", "admin"), "sam": s.as("sam", "sam"), "olga": token(time.Hour)} {
		require.Contains(t, known.expect(http.StatusOK, "GET brokers"), `"principal":"User:`+user+`"`)
	}
}

func TestACLsHoldOnEveryBroker(t *testing.T) {
	t.Parallel()
	s := openSite(t, secured, brokertest.Brokers(2), brokertest.Topic("secret-topic", 2))
	admin, mallory := s.as("admin", "admin"), s.as("mallory", "mallory")
	admin.expect(http.StatusOK, `POST groups/secret-group/offsets {"topic":"secret-topic","to":"earliest","create":true}`)
	admin.expect(http.StatusOK, `POST topics/secret-topic/records {"value":"secret"}`)
	for _, line := range everyRoute {
		mallory.expect(http.StatusForbidden, line)
	}
	for _, line := range listings {
		require.NotRegexp(t, `secret|"path"|OPEN:`, mallory.expect(http.StatusOK, line))
	}

	// An ACL is in force on the broker that was asked by the time that it answers.
	first := s.kafka().SeedBrokers()[0]
	grant := func(kind kmsg.ACLResourceType, name string, operation kmsg.ACLOperation) {
		response, err := (&kmsg.CreateACLsRequest{Creations: []kmsg.CreateACLsRequestCreation{{
			ResourceType: kind, ResourceName: name, ResourcePatternType: kmsg.ACLResourcePatternTypeLiteral,
			Principal: "User:mallory", Host: "127.0.0.1", Operation: operation, PermissionType: kmsg.ACLPermissionTypeAllow,
		}}}).RequestWith(t.Context(), first)
		require.NoError(t, err)
		require.Zero(t, response.Results[0].ErrorCode)
	}
	grant(kmsg.ACLResourceTypeGroup, "secret-group", kmsg.ACLOperationDescribe)
	require.NotContains(t, mallory.expect(http.StatusOK, "GET groups/secret-group"), "secret-topic")
	grant(kmsg.ACLResourceTypeTopic, "secret-topic", kmsg.ACLOperationDescribe)
	require.NotRegexp(t, `retention|"sizeBytes":\d`, mallory.expect(http.StatusOK, "GET topics/secret-topic"))
	for _, line := range everyRoute[4:] {
		mallory.expect(http.StatusForbidden, line)
	}

	grant(kmsg.ACLResourceTypeTopic, "secret-topic", kmsg.ACLOperationRead)
	onFirst := 0
	if fetchJSON[struct{ Partitions []struct{ Leader int } }](admin, "GET topics/secret-topic").Partitions[1].Leader == 1 {
		onFirst = 1
	}
	stream := bufio.NewReader(mallory.open(fmt.Sprint("GET topics/secret-topic/tail?partition=", onFirst)).Body)
	produce := fmt.Sprintf(`POST topics/secret-topic/records {"partition":%d,"value":"%%s"}`, onFirst)
	admin.expect(http.StatusOK, fmt.Sprintf(produce, "allowed"))
	values, _ := readTail(t, stream, 1)
	require.Equal(t, []string{"allowed"}, values)
	_, err := kadm.NewClient(s.kafka()).DeleteACLs(t.Context(), kadm.NewACLs().AnyResource().ResourcePatternType(kadm.ACLPatternAny).Allow().AllowHosts().Operations(kadm.OpAny))
	require.NoError(t, err)
	admin.expect(http.StatusOK, fmt.Sprintf(produce, "wakes the fetch under way"))
	rest, err := io.ReadAll(stream)
	require.NoError(t, err)
	require.Contains(t, string(rest), "TOPIC_AUTHORIZATION_FAILED", "a tail ends with the right to read")
}

func TestOnlyThoseWhoCouldGrantThemselvesAnythingMayActForOthers(t *testing.T) {
	t.Parallel()
	s := openSite(t, secured, brokertest.Settings(map[string]string{"listeners": "SAFE://127.0.0.1:0,OPEN://127.0.0.1:0"}))
	admin := kadm.NewClient(s.kafka(kgo.SASL(plain.Auth{User: "admin", Pass: "admin"}.AsMechanism())))
	conn := wiretest.Dial(t, s.Addrs()[0])
	wiretest.Ask[kmsg.Response](t, conn, 1, &kmsg.SASLHandshakeRequest{Mechanism: "PLAIN"})
	wiretest.Ask[kmsg.Response](t, conn, 2, &kmsg.SASLAuthenticateRequest{SASLAuthBytes: []byte("\x00mallory\x00mallory")})
	relay := func(request kmsg.Request) error {
		relayed := &peer.RelayRequest{Principal: "User:admin", Frame: kmsg.NewRequestFormatter().AppendRequest(nil, request, 0)[4:]}
		return kerr.ErrorForCode(wiretest.Ask[*peer.RelayResponse](t, conn, 0, relayed).ErrorCode)
	}
	for _, operation := range []kadm.ACLOperation{kadm.OpClusterAction, kadm.OpAlter} {
		require.Equal(t, kerr.ClusterAuthorizationFailed, relay(&kmsg.ListOffsetsRequest{Version: 1}))
		_, err := admin.CreateACLs(t.Context(), kadm.NewACLs().Allow("User:mallory").Clusters().ResourcePatternType(kadm.ACLPatternLiteral).Operations(operation))
		require.NoError(t, err)
	}
	require.NoError(t, relay(&kmsg.ListOffsetsRequest{Version: 1}))
	require.Equal(t, kerr.InvalidRequest, relay(&kmsg.DeleteTopicsRequest{}))
}

func selfSigned(name string) (certificate tls.Certificate, certificatePEM, keyPEM string) {
	p := keytest.Issue(nil, name, keytest.Leaf)
	return tls.Certificate{Certificate: [][]byte{p.Raw}, PrivateKey: p.Key}, p.CertificatePEM(), p.KeyPEM()
}

func TestAListenerThatNeedsCertificatesMakesHTTPNeedThem(t *testing.T) {
	t.Parallel()
	_, nodePEM, nodeKey := selfSigned("node")
	carol, carolPEM, _ := selfSigned("carol")
	forged, _, _ := selfSigned("carol")
	s := openSite(t, brokertest.Settings(map[string]string{
		"listeners": "SSL://127.0.0.1:0", "ssl.client.auth": "required", "ssl.keystore.type": "PEM", "ssl.truststore.type": "PEM",
		"ssl.keystore.key": nodeKey, "ssl.keystore.certificate.chain": nodePEM, "ssl.truststore.certificates": carolPEM,
	}))
	s.expect(http.StatusOK, "GET /readyz")
	for _, line := range append(listings, everyRoute...) {
		require.Contains(t, s.expect(http.StatusForbidden, line), "use https")
	}

	showing := func(certificate tls.Certificate) *http.Client {
		config := &tls.Config{RootCAs: x509.NewCertPool(), GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &certificate, nil }}
		config.RootCAs.AppendCertsFromPEM([]byte(nodePEM))
		return &http.Client{Transport: &http.Transport{TLSClientConfig: config, DisableKeepAlives: true}}
	}
	s.base, s.http = "https://"+s.HTTPAddr(), showing(carol)
	require.Contains(t, s.expect(http.StatusOK, "GET brokers"), `"principal":"User:CN=carol"`)
	for _, certificate := range []tls.Certificate{{}, forged} {
		_, err := showing(certificate).Get(s.base + "/api/v1/brokers")
		require.Error(t, err)
	}
}
