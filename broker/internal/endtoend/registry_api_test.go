package endtoend

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker"
	"github.com/klamm/klamm/broker/brokertest"
)

func TestRegistryMakesItsTopicAtTheFirstChange(t *testing.T) {
	t.Parallel()
	cluster, r := openRegistry(t, brokertest.Brokers(3), brokertest.Setting("num.partitions", "4"))
	r.gives(`[]`, "GET /subjects")
	r.gives(`{"compatibilityLevel":"BACKWARD"}`, "GET /config")
	r.gives(`{"mode":"READWRITE"}`, "GET /mode")
	r.refuses(40403, "GET /schemas/ids/1")
	r.refuses(42201, registering("a", "{"))
	r.refuses(40401, "DELETE /subjects/a")
	require.Empty(t, metadataOf(t, cluster.Addrs()[0]).Topics)

	require.Equal(t, 1, r.register("a", avroRecord("A")).ID)
	partitions := partitionsOf(t, cluster.Addrs()[0], "_schemas")
	require.Len(t, partitions, 1)
	require.Len(t, partitions[0].Replicas, 3)
	configs, err := kadm.NewClient(newClient(t, cluster.Addrs())).DescribeTopicConfigs(bounded(t), "_schemas")
	require.NoError(t, err)
	values := map[string]string{}
	for _, config := range configs[0].Configs {
		values[config.Key] = config.MaybeValue()
	}
	require.Equal(t, "compact", values["cleanup.policy"])
}

func TestRegistryRoutesFollowASubjectThroughItsLife(t *testing.T) {
	t.Parallel()
	_, r := openRegistry(t)
	one, two := avroRecord("A", "x"), avroRecord("A", "x", "y")
	first := r.register("a%2Fb", strings.ReplaceAll(one, ",", " ,\n"))
	require.Equal(t, shownSchema{ID: 1, Version: 1, GUID: first.GUID, Schema: one}, first)
	require.Equal(t, first, r.register("a%2Fb", one))
	require.Equal(t, 2, r.register("a%2Fb", two).Version)
	require.Equal(t, 1, r.register("other", one).ID)

	r.gives(`["a/b","other"]`, "GET //subjects/")
	r.gives(`["other"]`, "GET /subjects?offset=1&limit=5")
	r.gives(`["a/b"]`, "GET /subjects?subjectPrefix=a")
	r.gives(`[1,2]`, "GET /subjects/a%2Fb/versions")
	r.gives(`[{"subject":"a/b","version":1},{"subject":"other","version":1}]`, "GET /schemas/ids/1/versions")
	r.gives(`["a/b","other"]`, "GET /schemas/ids/1/subjects")
	r.gives(`[{"context":".","id":1}]`, "GET /schemas/guids/"+first.GUID+"/ids")
	r.gives(two, "GET /subjects/a%2Fb/versions/latest/schema")
	r.gives(two, "GET /schemas/ids/2/schema")
	require.Equal(t, one, r.schema("GET /schemas/guids/"+first.GUID).Schema)
	require.Equal(t, "other", r.schema("GET /schemas/ids/1?subject=other").Subject)
	require.Contains(t, r.ok("GET /schemas/ids/1?fetchMaxId=true"), `"maxId":2`)
	require.Equal(t, shownSchema{Subject: "a/b", ID: 1, Version: 1, GUID: first.GUID, Schema: one}, r.schema("POST /subjects/a%2Fb "+schemaBody(one)))
	require.Equal(t, 2, strings.Count(r.ok("GET /schemas?latestOnly=true"), `"guid"`))
	r.refuses(40403, "POST /subjects/other "+schemaBody(two))
	r.refuses(40402, "GET /subjects/other/versions/2")
	r.refuses(42202, "GET /subjects/other/versions/0")

	unfit := schemaBody(`{"type":"record","name":"A","fields":[{"name":"needed","type":"int"}]}`)
	require.Contains(t, r.refuses(409, "POST /subjects/other/versions "+unfit), "needed")
	r.gives(`{"is_compatible":false}`, "POST /compatibility/subjects/other/versions/latest "+unfit)
	require.Contains(t, r.ok("POST /compatibility/subjects/other/versions?verbose=true "+unfit), "needed")
	r.refuses(40408, "GET /config/other")
	r.gives(`{"compatibility":"FORWARD"}`, `PUT /config/other {"compatibility":"forward"}`)
	r.gives(`{"is_compatible":true,"messages":[]}`, "POST /compatibility/subjects/other/versions/1?verbose=true "+unfit)
	r.gives(`{"compatibilityLevel":"FORWARD"}`, "DELETE /config/other")
	r.gives(`{"mode":"READONLY"}`, `PUT /mode/other {"mode":"READONLY"}`)
	r.refuses(42205, "DELETE /subjects/other")
	r.gives(`{"mode":"READONLY"}`, "DELETE /mode/other")

	r.gives(`2`, "DELETE /subjects/a%2Fb/versions/latest")
	r.gives(`[1,-2]`, "GET /subjects/a%2Fb/versions?deletedAsNegative=true")
	r.gives(`[2]`, "GET /subjects/a%2Fb/versions?deletedOnly=true")
	r.gives(`[1]`, "DELETE /subjects/a%2Fb")
	r.gives(`["other"]`, "GET /subjects")
	r.gives(`["a/b"]`, "GET /subjects?deletedOnly=true")
	r.gives(`["a/b","other"]`, "GET /subjects?deleted=true")
	r.gives(two, "GET /schemas/ids/2/schema")
	r.gives(`[1,2]`, "DELETE /subjects/a%2Fb?permanent=true")
	r.refuses(40403, "GET /schemas/ids/2")
}

func TestRegistryContextsAndAliasesInPaths(t *testing.T) {
	t.Parallel()
	_, r := openRegistry(t)
	r.register("plain", avroRecord("Plain"))
	require.Equal(t, 1, r.schema("POST /contexts/team/subjects/s/versions "+schemaBody(avroRecord("Team"))).ID)
	r.gives(`[".",".team"]`, "GET /contexts")
	r.gives(`[":.team:s","plain"]`, "GET /subjects")
	r.gives(`[":.team:s"]`, "GET /contexts/.team/subjects")
	for _, path := range []string{"/contexts/.team/schemas/ids/1", "/schemas/ids/1?subject=:.team:", "/schemas/ids/1?subject=s", "/subjects/:.team:s/versions/1"} {
		require.Equal(t, avroRecord("Team"), r.schema("GET "+path).Schema, path)
	}
	require.Equal(t, avroRecord("Plain"), r.schema("GET /schemas/ids/1?subject=unknown").Schema)
	r.ok(`PUT /contexts/team/config {"compatibility":"NONE"}`)
	r.gives(`{"compatibilityLevel":"NONE"}`, "GET /config/:.team:s?defaultToGlobal=true")
	r.gives(`{"compatibilityLevel":"BACKWARD"}`, "GET /config")

	r.ok(`PUT /config/nick {"alias":"plain"}`)
	require.Equal(t, "plain", r.schema("GET /subjects/nick/versions/1").Subject)
	require.Contains(t, r.ok("GET /schemas?subjectPrefix=nick&aliases=true"), `"aliases":["nick"]`)

	r.refuses(42211, "DELETE /contexts/.team")
	r.ok("DELETE /subjects/:.team:s")
	r.ok("DELETE /subjects/:.team:s?permanent=true")
	require.Empty(t, r.ok("DELETE /contexts/:.team:"))
	r.gives(`["."]`, "GET /contexts")
}

func TestRegistryNamesWhatIsWrongWithARequest(t *testing.T) {
	t.Parallel()
	_, r := openRegistry(t)
	r.ok("POST /subjects/a/versions \uFEFF" + schemaBody(`"int"`) + "\r\n")
	require.Contains(t, r.refuses(400, `POST /subjects/a/versions {"schema":{"type":"int"}}`), "must be a string")
	require.Contains(t, r.refuses(42209, registering("big", `{"type":"record","name":"R","fields":[],"doc":"`+strings.Repeat("x", 2<<20)+`"}`)), "max.message.bytes")
	require.Contains(t, r.refuses(42209, registering("big", `{"type":"record","name":"R","fields":[],"doc":"`+strings.Repeat("x", 15<<19)+`"}`)), "the change exceeds")
	for line, code := range map[string]int{
		"POST /subjects/a/versions":                             422,
		"POST /subjects/a/versions {":                           400,
		"POST /subjects/a/versions {\"schema\":\"\xff\"}":       400,
		registering("a", `"int"`, `"schemaType":"XML"`):         42201,
		registering("a%00", `"int"`):                            42208,
		registering("a", `"int"`, `"propagateSchemaTags":true`): 42205,
		`PUT /config {"compatibility":"SIDEWAYS"}`:              42203,
		`PUT /config {"validateFields":true}`:                   42205,
		`PUT /mode {}`:                                          42204,
		"GET /subjects?offset=-1":                               400,
		"GET /schemas/ids/x":                                    404,
		"GET /nothing":                                          404,
		"PUT /subjects":                                         405,
	} {
		r.refuses(code, line)
	}
	r.gives(`["a"]`, "GET /subjects")
}

func TestRegistryRefusesOtherSitesOnBothPorts(t *testing.T) {
	t.Parallel()
	s := openSite(t, brokertest.Setting("klamm.registry", "0.0.0.0:0"))
	own := siteAt(t, s.Cluster, "127.0.0.1"+s.RegistryURL()[strings.LastIndex(s.RegistryURL(), ":"):])
	for prefix, port := range map[string]site{"/registry": s, "": own} {
		post := "POST " + prefix + "/subjects/a/versions " + schemaBody(`"int"`)
		for _, headers := range []map[string]string{{"Host": "rebound.example"}, {"Origin": "http://other.example"}, {"Sec-Fetch-Site": "cross-site"}} {
			require.Contains(t, port.with(headers).expect(http.StatusForbidden, post), `"error_code":403`)
			port.with(headers).expect(http.StatusForbidden, "GET "+prefix+"/subjects")
		}
		for _, contentType := range []string{"text/plain", "application/x-www-form-urlencoded", "text/plain; x=application/json"} {
			port.with(map[string]string{"Content-Type": contentType}).expect(http.StatusUnsupportedMediaType, post)
		}
		require.Equal(t, "[]", port.expect(http.StatusOK, "GET "+prefix+"/subjects"))
	}
	compose := own.with(map[string]string{"Host": "schema-registry:8081", "Content-Type": "application/json; charset=utf-8", "Accept": "application/json"})
	require.Equal(t, "application/json", compose.open("POST /subjects/a/versions "+schemaBody(`"int"`)).Header.Get("Content-Type"))
	require.Equal(t, `["a"]`, s.expect(http.StatusOK, "GET /registry/subjects"))
	own.expect(http.StatusNotFound, "GET /api/v1/topics")
	require.NotContains(t, s.expect(http.StatusNotFound, "GET /registryx"), "error_code")
}

func TestRegistryURLIsItsOwnPortOrElseTheHTTPPort(t *testing.T) {
	t.Parallel()
	require.Empty(t, brokertest.Start(t).RegistryURL())
	s := openSite(t, brokertest.Setting("klamm.registry", "off"))
	require.Equal(t, s.base+"/registry", s.RegistryURL())
	_, err := broker.Start(bounded(t), broker.Config{Ephemeral: true, Listen: "127.0.0.1:0", Settings: settings{"klamm.registry": s.HTTPAddr()}})
	require.ErrorContains(t, err, "choose another port with --registry")
}

func TestRegistrySubjectsFollowTheirTopicsACLs(t *testing.T) {
	t.Parallel()
	cluster, stranger := openRegistry(t, secured, brokertest.Brokers(2))
	admin, mallory := stranger, stranger
	admin.user, mallory.user = "admin", "mallory"
	stranger.refuses(401, "GET /subjects")

	own := admin.register("orders-value", avroRecord("Order"))
	secret := admin.register("secret-value", avroHolding("Secret", "Order"), referringTo("Order", "orders-value"))
	admin.register(":.secret:secret-value", avroRecord("Order"))
	admin.register("a-secret", avroRecord("Order"))
	admin.register("orders-key", avroHolding("Key", "Secret"), referringTo("Secret", "secret-value"))
	admin.ok(`PUT /config/nick-value {"alias":"secret-value"}`)
	acls := kadm.NewACLs().Topics("orders", "nick").ResourcePatternType(kadm.ACLPatternLiteral).Allow("User:mallory").Operations(kadm.OpWrite)
	_, err := kadm.NewClient(newClient(t, cluster.Addrs())).CreateACLs(bounded(t), acls)
	require.NoError(t, err)
	for _, addr := range cluster.Addrs() {
		eventually(t, func(t *assert.CollectT) {
			filter := kmsg.NewPtrDescribeACLsRequest()
			filter.ResourceType, filter.ResourcePatternType = kmsg.ACLResourceTypeAny, kmsg.ACLResourcePatternTypeAny
			filter.Operation, filter.PermissionType = kmsg.ACLOperationAny, kmsg.ACLPermissionTypeAny
			assert.Len(t, ask[*kmsg.DescribeACLsResponse](t, addr, filter).Resources, 2)
		})
	}

	mallory.gives(`["orders-key","orders-value"]`, "GET /subjects")
	mallory.gives(`[]`, "GET /subjects/orders-value/versions/1/referencedby")
	for _, path := range []string{"/contexts", "/schemas?subjectPrefix=:*:orders-v", "/schemas?aliases=true&subjectPrefix=n", "/schemas/ids/1", "/schemas/ids/1/versions",
		"/schemas/ids/1?subject=a-secret", "/schemas/guids/" + own.GUID + "/ids", "/config"} {
		require.NotContains(t, strings.ToLower(mallory.ok("GET "+path)), "secret", path)
	}
	for _, path := range []string{"ids/2", "ids/2/schema", "ids/2/subjects", "ids/2?subject=secret-value", "ids/1?subject=:.secret:", "guids/" + secret.GUID} {
		mallory.refuses(40403, "GET /schemas/"+path)
	}
	for _, line := range []string{
		"GET /subjects/secret-value/versions", "GET /subjects/absent-value/versions", "GET /subjects/a-secret/versions/1", "GET /config/secret-value",
		"POST /subjects/secret-value " + schemaBody(`"int"`), "POST /compatibility/subjects/secret-value/versions " + schemaBody(`"int"`),
		"GET /subjects/orders-key/versions/1?format=resolved", registering("secret-value", `"int"`), registering("orders-value", `"int"`, `"id":9`),
		"POST /subjects/orders-value/versions?force=true " + schemaBody(`"int"`), "DELETE /subjects/orders-value", "DELETE /contexts/.secret",
		`PUT /config/orders-value {"compatibility":"NONE"}`, `PUT /config {"compatibility":"NONE"}`, `PUT /mode {"mode":"READONLY"}`,
	} {
		mallory.refuses(40301, line)
	}
	require.NotContains(t, mallory.refuses(40301, "GET /subjects/nick-value/versions/1"), "secret")
	require.Equal(t,
		strings.ReplaceAll(mallory.refuses(42201, registering("nick-key", avroHolding("Spy", "Secret"), referringTo("Secret", "absent-value"))), "absent", "secret"),
		mallory.refuses(42201, registering("nick-key", avroHolding("Spy", "Secret"), referringTo("Secret", "secret-value"))))
	require.NotContains(t, mallory.refuses(409, registering("orders-key", avroHolding("Key", "int"))), "Secret")
	require.Equal(t, 2, mallory.register("orders-value", avroRecord("Order", "more")).Version)
}
