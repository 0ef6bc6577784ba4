package reference

import (
	"flag"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/klamm/klamm/compat-tests/internal/rig"
	"github.com/klamm/klamm/internal/testkit/reference"
)

var (
	runningKafka = flag.String("kafka", "", "HOST:PORT of a Kafka that already runs with the settings of the setup that -run selects")
	patience     = flag.Duration("patience", time.Minute, "how long a script waits for a condition")
)

const saslListener = "SASL_PLAINTEXT"

func optionsFor(setup *reference.Setup) rig.Options {
	options := rig.Options{Nodes: setup.Brokers, Settings: setup.Settings()}
	if setup.SASL {
		options.Listeners = map[string]string{saslListener: saslListener}
	}
	return options
}

func addressOf(brokers *rig.Cluster, setup *reference.Setup) string {
	if setup.SASL {
		return brokers.ListenerAddrs(saslListener)[0]
	}
	return brokers.Addrs()[0]
}

func startKafka(t *testing.T, setup *reference.Setup) *reference.Cluster {
	address := *runningKafka
	if address == "" {
		options := optionsFor(setup)
		options.Settings["controller.quorum.append.linger.ms"] = "0" // the scripts wait for thousands of commits
		if setup.DynamicQuorum {
			options.Args, options.Prepare = []string{"--standalone"}, func(node *rig.Node) {
				delete(node.Settings, "controller.quorum.voters")
				node.Settings["controller.quorum.bootstrap.servers"] = node.Listeners["CONTROLLER"]
			}
		}
		address = addressOf(rig.StartKafka(t, options), setup)
	}
	kafka, err := reference.Kafka(setup, address)
	require.NoError(t, err)
	kafka.Patience = *patience
	return kafka
}

func startKlamm(t *testing.T, setup *reference.Setup) *reference.Cluster {
	klamm, err := reference.Klamm(setup, addressOf(rig.StartKlamm(t, optionsFor(setup)), setup))
	require.NoError(t, err)
	klamm.Patience = *patience
	return klamm
}
