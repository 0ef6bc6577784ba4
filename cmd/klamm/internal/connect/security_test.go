package connect

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/internal/testkit/keytest"
)

func TestWhatIsLeftOutOfAStoreIsNamed(t *testing.T) {
	bundle := keytest.Format("PEM").TrustStore(keytest.UnknownCurve("odd"), keytest.Issue(nil, "authority"))
	ignored := Properties{"security.protocol": "SASL_SSL", "ssl.truststore.certificates": string(bundle)}.Ignored()
	require.Len(t, ignored, 1)
	require.Contains(t, ignored[0], `a part of ssl.truststore.certificates: the certificate of "CN=odd" is left out`)
}
