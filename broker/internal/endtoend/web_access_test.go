package endtoend

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/broker/brokertest"
)

// listedACLs returns a line for each ACL.
func listedACLs(s site) (lines []string) {
	s.t.Helper()
	for _, a := range fetchJSON[struct{ ACLs []map[string]string }](s, "GET acls").ACLs {
		lines = append(lines, strings.Join([]string{a["principal"], a["permission"], a["operation"], a["resourceType"], a["resourceName"], a["patternType"], a["host"]}, " "))
	}
	return lines
}

func TestACLsAreAddedReplacedAndDeletedOverHTTP(t *testing.T) {
	t.Parallel()
	s := openSite(t, secured, brokertest.Brokers(2), brokertest.Topic("orders-eu", 1))
	admin, mallory := s.as("admin", "admin"), s.as("mallory", "mallory")
	admin.expect(http.StatusOK, `POST acls {"principal":"mallory","role":"consumer","resourceType":"TOPIC","resourceName":"orders-","patternType":"PREFIXED"}`)
	require.Equal(t, []string{"User:mallory ALLOW READ TOPIC orders- PREFIXED *", "User:mallory ALLOW DESCRIBE TOPIC orders- PREFIXED *"}, listedACLs(admin))
	mallory.expect(http.StatusOK, "GET topics/orders-eu/records")

	const read = `{"principal":"User:mallory","permission":"ALLOW","operation":"READ","resourceType":"TOPIC","resourceName":"orders-","patternType":"PREFIXED","host":"*"}`
	admin.expect(http.StatusOK, `POST acls {"principal":"mallory","operations":["READ"],"resourceType":"TOPIC","resourceName":"orders-","patternType":"PREFIXED","replaces":`+read+`}`)
	require.Len(t, listedACLs(admin), 2, "an ACL that replaces itself stays")
	replace := `POST acls {"principal":"mallory","operations":["READ"],"resourceType":"TOPIC","resourceName":"orders-eu","host":"192.0.2.0/24","replaces":` + read + `}`
	admin.expect(http.StatusOK, replace)
	admin.expect(http.StatusConflict, replace)
	require.Contains(t, mallory.expect(http.StatusForbidden, "GET topics/orders-eu/records"), `User:mallory may not do this without the right READ on topic \"orders-eu\"`)

	const remove = "DELETE acls?principal=User:mallory&permission=ALLOW&operation=DESCRIBE&resourceType=TOPIC&resourceName=orders-&patternType=PREFIXED&host=*"
	for _, wider := range [][2]string{{"&host=*", ""}, {"=DESCRIBE", "=ANY"}, {"=TOPIC", "=ANY"}, {"=PREFIXED", "=MATCH"}, {"=ALLOW", "=ANY"}} {
		admin.expect(http.StatusBadRequest, strings.Replace(remove, wider[0], wider[1], 1))
	}
	admin.expect(http.StatusOK, remove)
	admin.expect(http.StatusNotFound, remove)
	require.Equal(t, []string{"User:mallory ALLOW READ TOPIC orders-eu LITERAL 192.0.2.0/24"}, listedACLs(admin))
	require.Regexp(t, `"principal":"User:admin".*"clientId":"klamm-http"`, admin.expect(http.StatusOK, "GET events?kind=acl.deleted"))
}

func TestACLsThatWouldNeverHoldAreRefusedOverHTTP(t *testing.T) {
	t.Parallel()
	admin := openSite(t, secured).as("admin", "admin")
	for fields, says := range map[string]string{
		`"resourceName":"orders-*"`:             "PREFIXED",
		`"patternType":"PREFIXED"`:              "PREFIXED",
		`"resourceName":"a, b"`:                 "a, b",
		`"resourceName":""`:                     "is empty",
		`"host":"example.org"`:                  "not an IP address",
		`"host":""`:                             "not an IP address",
		`"principal":"user:bob"`:                "not a principal",
		`"operations":[]`:                       "at least one operation",
		`"operations":["CLUSTER_ACTION"]`:       "no operation on a TOPIC",
		`"role":"producer","permission":"DENY"`: "only be allowed",
		`"role":"boss"`:                         "producer or consumer",
		`"resourceType":"TABLE"`:                "resourceType must be",
	} {
		require.Contains(t, admin.expect(http.StatusBadRequest, `POST acls {"principal":"bob","operations":["READ"],"resourceType":"TOPIC","resourceName":"*",`+fields+"}"), says)
	}
	require.Empty(t, listedACLs(admin))

	open := openSite(t)
	require.JSONEq(t, `{"enforced":false,"acls":[]}`, open.expect(http.StatusOK, "GET acls"))
	require.Contains(t, open.expect(http.StatusConflict, `POST acls {"principal":"bob","operations":["ALL"],"resourceType":"CLUSTER"}`), "authorizer.class.name")
}

func TestAUsersPasswordWorksAndIsNeverRepeated(t *testing.T) {
	t.Parallel()
	s := openSite(t, secured)
	admin := s.as("admin", "admin")
	said := admin.expect(http.StatusCreated, `POST users {"user":"alice","password":"hunter2"}`)
	said += admin.expect(http.StatusConflict, `POST users {"user":"alice","password":"hunter3"}`)
	s.as("alice", "hunter2").expect(http.StatusOK, "GET brokers")
	for _, fields := range []string{
		`"password":""`, `"password":null`, `"iterations":4096`, `"password":"hunter3 "`, `"password":"hunter3\nhunter4"`, `"password":"hunter3","iterations":1`,
		`"password":["hunter3"]`, `"password":31337`,
	} {
		said += admin.expect(http.StatusBadRequest, `PUT users/alice/password {`+fields+`}`)
		said += admin.expect(http.StatusBadRequest, `POST users {"user":"bob",`+fields+`}`)
	}
	for _, fields := range []string{`"user":""`, `"user":"User:bob"`, `"user":"bob","mechanism":"PLAIN"`} {
		said += admin.expect(http.StatusBadRequest, `POST users {"password":"hunter3",`+fields+`}`)
	}
	said += admin.expect(http.StatusOK, `PUT users/alice/password {"password":"hunter4","iterations":5000}`)
	said += admin.expect(http.StatusNotFound, `PUT users/bob/password {"password":"hunter4"}`)
	s.as("alice", "hunter2").expect(http.StatusUnauthorized, "GET brokers")
	s.as("alice", "hunter4").expect(http.StatusOK, "GET brokers")
	require.Contains(t, admin.expect(http.StatusOK, "GET users"),
		`{"user":"alice","credentials":[{"mechanism":"SCRAM-SHA-256","iterations":5000},{"mechanism":"SCRAM-SHA-512","iterations":5000}]}`)
	require.NotRegexp(t, "hunter|31337", said)
	require.NotContains(t, admin.expect(http.StatusOK, "GET events"), "hunter")

	admin.expect(http.StatusOK, "DELETE users/alice")
	admin.expect(http.StatusNotFound, "DELETE users/alice")
	s.as("alice", "hunter4").expect(http.StatusUnauthorized, "GET brokers")
	admin.expect(http.StatusCreated, `POST users {"user":"..","password":"p","mechanism":"SCRAM-SHA-512"}`)
	admin.expect(http.StatusOK, "DELETE users/-?name=..")
}

func TestQuotasAreSetChangedAndRemovedOverHTTP(t *testing.T) {
	t.Parallel()
	s := openSite(t)
	const change = `POST quotas {"entity":{"user":"alice","client-id":null},"quotas":{%s}}`
	s.expect(http.StatusOK, fmt.Sprintf(change, `"producer_byte_rate":"10 MB","consumer_byte_rate":2e6,"request_percentage":"50%"`))
	s.expect(http.StatusOK, fmt.Sprintf(change, `"producer_byte_rate":"1KiB/s","consumer_byte_rate":null`))
	for quotas, says := range map[string]string{
		``: "at least one", `"producer_byte_rate":"1,5MB"`: "not a size", `"producer_byte_rate":true`: "not a size", `"request_percentage":0`: "above 0",
		`"consumer_byte_rate":1,"connection_creation_rate":5`: "not a quota of this entity",
	} {
		require.Contains(t, s.expect(http.StatusBadRequest, fmt.Sprintf(change, quotas)), says)
	}
	for _, entity := range []string{``, `"user":"*"`, `"user":""`, `"user":"User:a"`, `"team":"a"`, `"ip":"example.org"`} {
		s.expect(http.StatusBadRequest, `POST quotas {"entity":{`+entity+`},"quotas":{"producer_byte_rate":1}}`)
	}
	require.JSONEq(t, `{"quotas":[{"entity":{"user":"alice","client-id":null},"quotas":{"producer_byte_rate":1024,"request_percentage":50}}]}`, s.expect(http.StatusOK, "GET quotas"))
	s.expect(http.StatusOK, fmt.Sprintf(change, `"producer_byte_rate":null,"request_percentage":null`))
	require.JSONEq(t, `{"quotas":[]}`, s.expect(http.StatusOK, "GET quotas"))
}

func TestARefusalNamesTheRightThatThenSuffices(t *testing.T) {
	t.Parallel()
	s := openSite(t, secured)
	admin, mallory := s.as("admin", "admin"), s.as("mallory", "mallory")
	for _, step := range []struct {
		right string
		lines []string
	}{
		{"DESCRIBE", []string{"GET acls", "GET users"}},
		{"DESCRIBE_CONFIGS", []string{"GET quotas"}},
		{"ALTER_CONFIGS", []string{`POST quotas {"entity":{"ip":null},"quotas":{"connection_creation_rate":1000}}`}},
		{"ALTER", []string{
			`POST acls {"principal":"bob","operations":["READ"],"resourceType":"GROUP","resourceName":"g"}`, "GET events",
			"DELETE acls?principal=User:bob&permission=ALLOW&operation=READ&resourceType=GROUP&resourceName=g&patternType=LITERAL&host=*",
			`POST users {"user":"bob","password":"p"}`, `PUT users/bob/password {"password":"q"}`, "DELETE users/bob",
		}},
	} {
		for _, line := range step.lines {
			require.Contains(t, mallory.expect(http.StatusForbidden, line), "without the right "+step.right+" on the cluster")
		}
		admin.expect(http.StatusOK, `POST acls {"principal":"mallory","resourceType":"CLUSTER","operations":["`+step.right+`"]}`)
		for _, line := range step.lines {
			require.Less(t, mallory.open(line).StatusCode, http.StatusMultipleChoices, line)
		}
	}
}
