package reference

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/internal/testkit/reference"
)

func TestBothAdvertiseTheSameVersions(t *testing.T) {
	kafka, klamm := startKafka(t, reference.Single).Advertised, startKlamm(t, reference.Single).Advertised
	for api, theirs := range kafka {
		served := theirs
		if api == kmsg.Produce { // advertised from v0 and served from v3
			served.Min = 3
		}
		assert.Equal(t, served, reference.KafkaVersions(api), "the versions of %s that scripts are played at", api.Name())

		ours, isServed := klamm[api]
		_, isListed := reference.Unserved[api]
		if assert.NotEqual(t, isServed, isListed, "%s must be served or be listed as a difference", api.Name()) && isServed {
			assert.True(t, ours.Min <= theirs.Min && ours.Max == theirs.Max, "%s: Klamm has %s and Kafka %s", api.Name(), ours, theirs)
		}
	}
	for api := range klamm {
		assert.Contains(t, kafka, api, "only Klamm advertises %s", api.Name())
	}
}
