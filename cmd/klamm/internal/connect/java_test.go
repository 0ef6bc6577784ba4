package connect

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/internal/testkit/keytest"
)

func TestCommentedOutJAASOptionIsNotTaken(t *testing.T) {
	user, password, err := Properties{"sasl.jaas.config": `M required /* password="old" */ username="ann" password="a\tb";`}.credentials()
	require.NoError(t, err)
	require.Equal(t, []string{"ann", "a\tb"}, []string{user, password})
}

func TestStandInsTrustTheStoreOfTheJVMIfTheyHaveNoOther(t *testing.T) {
	certificate := keytest.Issue(nil, "authority").CertificatePEM()
	t.Setenv("KAFKA_OPTS", "-Djavax.net.ssl.trustStore="+writeFile(t, "ca.pem", certificate))
	given, err := Properties{"ssl.truststore.certificates": certificate}.tlsConfig()
	require.NoError(t, err)
	standIn, err := Properties{}.tlsConfig()
	require.NoError(t, err)
	require.True(t, given.RootCAs.Equal(standIn.RootCAs))

	p := Properties{}
	require.NoError(t, new(Login).Apply(p))
	own, err := p.tlsConfig()
	require.NoError(t, err)
	require.Nil(t, own.RootCAs)
}

func TestMissingStoreOfTheJVMDoesNotMeanEveryAuthority(t *testing.T) {
	t.Setenv("KAFKA_OPTS", "-Djavax.net.ssl.trustStore="+t.TempDir()+"/unmounted.jks")
	_, err := Properties{}.tlsConfig()
	require.ErrorContains(t, err, "unmounted.jks")
}
