package endtoend

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/broker/brokertest"
)

func TestBadBodiesAndParametersAreExplainedInPlainWords(t *testing.T) {
	t.Parallel()
	s := openSite(t, brokertest.Topic("t", 1))
	for line, says := range map[string]string{
		`POST topics {"name":"u","replicas":40000}`:                 "replicas must be at most 32767, not 40000",
		`POST topics {"name":"u","settings":{"retention.ms":1}}`:    "settings.retention.ms must be text in double quotes",
		`POST topics {name:"u"}`:                                    "'n' does not belong at line 1, column 2",
		`POST topics`:                                               "it is empty",
		`POST /registry/subjects/s/versions {"id":"one"}`:           "text where another kind of value belongs",
		`POST /registry/subjects/s/versions {"schema":"","id":1.5}`: "id must be a whole number",
		`POST topics/t/records {"value":{"total":12}}`:              "value must be text in double quotes",
		`POST /registry/subjects/s/versions {"schemaType":1}`:       "schemaType must be text in double quotes, not a number",
		"GET topics/t/records?filter=100%":                          "%25",
		"GET topics/t/records?filter=a;b":                           "%3B",
		"GET topics/t/records?offset=-1":                            "0 or more",
		"GET topics/t/records?offset=1&offset=2":                    "give it once",
		"GET topics/t/records?partition=1":                          "can only be 0",
	} {
		answer := s.expect(http.StatusBadRequest, line)
		require.Contains(t, answer, says)
		require.NotRegexp(t, `json:|newRecord|unmarshal|Go |int\d|EOF`, answer)
	}
	s.expect(http.StatusCreated, "POST topics \uFEFF{\"name\":\"saved-on-windows\"}\r\n")
	s.expect(http.StatusOK, "GET topics/t/records?time=2026-01-02T03:04:05+01:00")
}

func TestNoPartOfARequestIsIgnored(t *testing.T) {
	t.Parallel()
	s := openSite(t, brokertest.Topic("t", 2))
	for line, says := range map[string]string{
		"DELETE topics/t?dryRun=true":                     "no parameter",
		`DELETE topics/t {"dryRun":true}`:                 "dryRun",
		`POST topics/t/records?dryRun=true {"value":"v"}`: "no parameter",
		`POST topics/t/records?partition=1 {"value":"v"}`: "no parameter",
		"POST topics/t/records null":                      "the body is null",
		`POST topics/t/batches {"records":[{},null]}`:     "records[1] is null",
		"GET topics/t/records?partition=1&cursor=0:0":     "does not cover partition 1",
	} {
		require.Contains(t, s.expect(http.StatusBadRequest, line), says)
	}
	require.Zero(t, s.countIn("t"))

	records, all := numberedRecords(4, 2)
	s.store(records...)
	require.Equal(t, all[3:], s.page("partition=1&cursor="+s.page("offset=0&limit=2").Next).values())
}
