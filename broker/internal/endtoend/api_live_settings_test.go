package endtoend

import (
	"net"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl/plain"

	"github.com/klamm/klamm/broker"
	"github.com/klamm/klamm/internal/testkit/wiretest"
)

// alterOwn sets some of a node's own settings or levels, and deletes those whose value is empty.
func alterOwn(t *testing.T, addr string, kind kmsg.ConfigResourceType, nodeID int, values settings) error {
	resource := kmsg.IncrementalAlterConfigsRequestResource{ResourceType: kind, ResourceName: strconv.Itoa(nodeID)}
	for name, value := range values {
		edit := kmsg.IncrementalAlterConfigsRequestResourceConfig{Name: name, Value: &value}
		if value == "" {
			edit.Op = kmsg.IncrementalAlterConfigOpDelete
		}
		resource.Configs = append(resource.Configs, edit)
	}
	result := ask[*kmsg.IncrementalAlterConfigsResponse](t, addr, &kmsg.IncrementalAlterConfigsRequest{
		Resources: []kmsg.IncrementalAlterConfigsRequestResource{resource},
	}).Resources[0]
	if result.ErrorMessage != nil {
		t.Log(*result.ErrorMessage)
	}
	return kerr.ErrorForCode(result.ErrorCode)
}

func (p *process) alter(values settings) error {
	return alterOwn(p.t, p.addr, kmsg.ConfigResourceTypeBroker, int(p.id), values)
}

func startAlone(t *testing.T) *process {
	p := newQuorum(t, 1, "broker,controller")[0]
	start(t, p)
	return p
}

func isListening(address string) bool {
	conn, err := net.Dial("tcp", address)
	return err == nil && conn.Close() == nil
}

const plainJAAS = `org.apache.kafka.common.security.plain.PlainLoginModule required user_alice="secret";`

func TestAListenerIsAddedMovedAndRemovedAndOutlastsARestart(t *testing.T) {
	t.Parallel()
	p := startAlone(t)
	createTopic(t, p.addr, topic, 1, 1)
	first, second := freeAddress(t), freeAddress(t)
	require.NoError(t, p.alter(settings{
		"listeners": p.settings["listeners"] + ",OUTER://" + first, "listener.security.protocol.map": "CONTROLLER:PLAINTEXT,OUTER:SASL_PLAINTEXT",
		"listener.name.outer.sasl.enabled.mechanisms": "PLAIN", "listener.name.outer.plain.sasl.jaas.config": plainJAAS,
	}))
	requireServed := func(address string) {
		alice := newClient(t, []string{address}, kgo.SASL(plain.Auth{User: "alice", Pass: "secret"}.AsMechanism()))
		defer alice.Close()
		eventually(t, func(c *assert.CollectT) {
			response, err := alice.SeedBrokers()[0].Request(bounded(t), new(kmsg.MetadataRequest))
			require.NoError(c, err)
			brokers := response.(*kmsg.MetadataResponse).Brokers
			require.Len(c, brokers, 1)
			assert.Equal(c, address, net.JoinHostPort(brokers[0].Host, strconv.Itoa(int(brokers[0].Port))))
		})
		require.NoError(t, alice.ProduceSync(bounded(t), &kgo.Record{Topic: topic}).FirstErr())
	}
	requireServed(first)
	require.NoError(t, p.Close())
	start(t, p)
	requireServed(first)

	require.NoError(t, p.alter(settings{"listeners": p.settings["listeners"] + ",OUTER://" + second}))
	require.False(t, isListening(first))
	requireServed(second)

	open := wiretest.Dial(t, second)
	wiretest.Ask[*kmsg.ApiVersionsResponse](t, open, 0, new(kmsg.ApiVersionsRequest))
	require.NoError(t, p.alter(settings{"listeners": ""}))
	require.False(t, isListening(second))
	eventually(t, func(c *assert.CollectT) {
		_, err := open.Request(new(kmsg.ApiVersionsRequest))
		assert.Error(c, err)
	})
}

func TestABrokerWithoutTLSGainsAListenerWithIt(t *testing.T) {
	t.Parallel()
	p, address := startAlone(t), freeAddress(t)
	values := settings{"listeners": p.settings["listeners"] + ",SSL://" + address, "listener.security.protocol.map": "CONTROLLER:PLAINTEXT"}
	require.ErrorIs(t, p.alter(values), kerr.InvalidRequest, "it has no key")
	for key, value := range tlsSettings(settings{"ssl.client.auth": "required"}) {
		if key != "listeners" {
			values["listener.name.ssl."+key] = value
		}
	}
	require.NoError(t, p.alter(values))
	require.True(t, servedOverTLS(dialTLS(t, address, nodeIdentity)))
	require.False(t, servedOverTLS(dialTLS(t, address, nil)))
}

func TestABadChangeOfListenersIsNotStored(t *testing.T) {
	t.Parallel()
	p := startAlone(t)
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer taken.Close()
	now, extra := p.settings["listeners"], ",OUTER://"+freeAddress(t)
	const protocols = "listener.security.protocol.map"
	for what, values := range map[string]settings{
		"no protocol":                {"listeners": now + extra},
		"no address":                 {"listeners": now + ",OUTER"},
		"a port in use":              {"listeners": now + ",OUTER://" + taken.Addr().String(), protocols: "CONTROLLER:PLAINTEXT,OUTER:PLAINTEXT"},
		"no users":                   {"listeners": now + extra, protocols: "CONTROLLER:PLAINTEXT,OUTER:SASL_PLAINTEXT", "listener.name.outer.sasl.enabled.mechanisms": "PLAIN"},
		"no controller listener":     {"listeners": "PLAINTEXT://" + p.addr},
		"no listener for brokers":    {"listeners": "CONTROLLER://" + p.controller + extra, protocols: "CONTROLLER:PLAINTEXT,OUTER:PLAINTEXT"},
		"another protocol":           {protocols: "CONTROLLER:PLAINTEXT,PLAINTEXT:SSL"},
		"a limit that has no number": {"max.connections.per.ip.overrides": "127.0.0.1"},
	} {
		assert.ErrorIs(t, p.alter(values), kerr.InvalidRequest, what)
	}
	described, err := kadm.NewClient(newClient(t, p.Addrs())).DescribeBrokerConfigs(bounded(t), p.id)
	require.NoError(t, err)
	for _, config := range described[0].Configs {
		assert.NotEqual(t, kmsg.ConfigSourceDynamicBrokerConfig, config.Source, config.Key)
	}
}

func TestAStoredListenerWhosePortIsTakenLeavesTheBrokerAbleToDropIt(t *testing.T) {
	t.Parallel()
	p, address := startAlone(t), freeAddress(t)
	require.NoError(t, p.alter(settings{"listeners": p.settings["listeners"] + ",OUTER://" + address, "listener.security.protocol.map": "CONTROLLER:PLAINTEXT,OUTER:PLAINTEXT"}))
	require.NoError(t, p.Close())
	taken, err := net.Listen("tcp", address)
	require.NoError(t, err)
	defer taken.Close()
	start(t, p)
	require.Contains(t, p.log.String(), "listener OUTER cannot start")
	require.NoError(t, p.alter(settings{"listeners": ""}))
}

func TestHTTPAdmitsNobodyWhileASecureStoredListenerIsDown(t *testing.T) {
	t.Parallel()
	for cause, disturb := range map[string]func(p *process, outer string){
		"its port is taken": func(p *process, outer string) {
			taken, err := net.Listen("tcp", outer)
			require.NoError(p.t, err)
			p.t.Cleanup(func() { _ = taken.Close() })
		},
		"the stored listeners no longer fit the file": func(p *process, _ string) {
			p.controller = freeAddress(p.t)
			p.list(p).settings["listeners"] = "PLAINTEXT://" + p.addr + ",CONTROLLER://" + p.controller
		},
	} {
		t.Run(cause, func(t *testing.T) {
			t.Parallel()
			p, outer := newQuorum(t, 1, "broker,controller")[0], freeAddress(t)
			p.http = freeAddress(t)
			start(t, p)
			require.NoError(t, p.alter(settings{
				"listeners": p.settings["listeners"] + ",OUTER://" + outer, "listener.security.protocol.map": "CONTROLLER:PLAINTEXT,OUTER:SASL_PLAINTEXT",
				"listener.name.outer.sasl.enabled.mechanisms": "PLAIN", "listener.name.outer.plain.sasl.jaas.config": plainJAAS,
			}))
			web := siteAt(t, nil, p.http)
			require.Contains(t, web.expect(http.StatusUnauthorized, "GET topics"), "log in as on listener OUTER")
			require.NoError(t, p.Close())
			disturb(p, outer)
			start(t, p)
			require.Contains(t, web.expect(http.StatusUnauthorized, "GET topics"), "nobody is admitted")
			require.NoError(t, p.alter(settings{"listeners": "", "listener.security.protocol.map": ""}))
			web.expect(http.StatusOK, "GET topics")
		})
	}
}

func TestHTTPAnswersWhileEveryClientListenerIsDown(t *testing.T) {
	t.Parallel()
	p, address := newQuorum(t, 1, "broker,controller")[0], freeAddress(t)
	p.http = freeAddress(t)
	start(t, p)
	require.NoError(t, p.alter(settings{"listeners": "PLAINTEXT://" + address + ",CONTROLLER://" + p.controller}))
	require.NoError(t, p.Close())
	taken, err := net.Listen("tcp", address)
	require.NoError(t, err)
	defer taken.Close()
	start(t, p)
	require.Contains(t, siteAt(t, nil, p.http).expect(http.StatusUnauthorized, "GET topics"), "nobody is admitted")
}

func TestAListenerThatCannotReadItsStoredLoginsDoesNotFallBackOnTheOldOnes(t *testing.T) {
	t.Parallel()
	p, address := newQuorum(t, 1, "broker,controller")[0], freeAddress(t)
	p.settings["listeners"] += ",OUTER://" + address
	p.settings["listener.security.protocol.map"] = "CONTROLLER:PLAINTEXT,OUTER:SASL_PLAINTEXT"
	p.settings["sasl.enabled.mechanisms"], p.settings["listener.name.outer.plain.sasl.jaas.config"] = "PLAIN", plainJAAS
	const audience = "listener.name.outer.oauthbearer.sasl.oauthbearer.expected.audience"
	p.settings[audience] = "klamm"
	start(t, p)
	const keys = `{"keys":[{"kty":"EC","crv":"P-256","kid":"1","x":"axfR8uEsQkf4vOblY6RA8ncDfYEt6zOg9KE5RdiYwpY","y":"T-NC4v4af5uO5-tKfA-eFivOM1drMV7Oy7ZAaDe_UfU"}]}`
	file := storeFile(t, []byte(keys))
	require.NoError(t, p.alter(settings{
		"listener.name.outer.sasl.enabled.mechanisms":                        "OAUTHBEARER",
		"listener.name.outer.oauthbearer.sasl.jaas.config":                   "org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required;",
		"listener.name.outer.oauthbearer.sasl.oauthbearer.jwks.endpoint.url": "file:" + file,
		"listener.name.outer.oauthbearer.sasl.oauthbearer.expected.issuer":   "issuer",
	}))
	require.NoError(t, p.Close())
	// The stored settings depend on this line of the file.
	delete(p.settings, audience)
	start(t, p)

	handshake := &kmsg.SASLHandshakeRequest{Version: 1, Mechanism: "PLAIN"}
	_, err := wiretest.Dial(t, address).Request(handshake)
	require.Error(t, err)
	require.NoError(t, p.alter(settings{audience: "klamm"}))
	eventually(t, func(c *assert.CollectT) {
		response, err := wiretest.Dial(t, address).Request(handshake)
		require.NoError(c, err)
		assert.Equal(c, []string{"OAUTHBEARER"}, response.(*kmsg.SASLHandshakeResponse).SupportedMechanisms)
	})
}

func TestEachBrokerOfAProcessHasItsOwnLogLevels(t *testing.T) {
	t.Parallel()
	log := new(logBook)
	running, err := broker.Start(bounded(t), broker.Config{Ephemeral: true, TempDir: t.TempDir(), Listen: "127.0.0.1:0", Brokers: 2, Log: log})
	require.NoError(t, err)
	defer running.Close()
	isLogged := func(node int, clientID string) bool {
		conn := wiretest.Dial(t, running.Addrs()[node-1])
		conn.ClientID = clientID
		wiretest.Ask[*kmsg.MetadataResponse](t, conn, 12, new(kmsg.MetadataRequest))
		return strings.Contains(log.String(), clientID)
	}
	const loggers, requests = kmsg.ConfigResourceTypeBrokerLogger, "kafka.request.logger"
	require.False(t, isLogged(1, "client-before"))
	require.NoError(t, alterOwn(t, running.Addrs()[0], loggers, 1, settings{requests: "DEBUG"}))
	require.True(t, isLogged(1, "client-of-one"))
	require.False(t, isLogged(2, "client-of-two"))
	require.NoError(t, alterOwn(t, running.Addrs()[0], loggers, 1, settings{requests: ""}))
	require.False(t, isLogged(1, "client-after"))
}
