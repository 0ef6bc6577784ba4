package dropin

import (
	"context"
	"maps"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/klamm/klamm/compat-tests/internal/rig"
)

// service is the environment of a compose file's one broker, which either product can be started with.
type service struct {
	t         *testing.T
	variables map[string]string
	// protocols has the security protocol of each listener by name, and addresses where it is.
	protocols, addresses map[string]string
}

// onBothProducts runs a test once with Kafka, started as its image does, and once with Klamm.
func onBothProducts(t *testing.T, test func(t *testing.T, s *service, launch func() *rig.Process)) {
	for name, command := range map[string]func(*service) *exec.Cmd{"Kafka": (*service).kafka, "Klamm": (*service).klamm} {
		t.Run(name, func(t *testing.T) {
			s := &service{t: t, protocols: map[string]string{}, addresses: map[string]string{}}
			s.listen("PLAINTEXT", "PLAINTEXT")
			s.variables = map[string]string{
				"CLUSTER_ID":                       "4L6g3nShT-eMCtK--X86sw",
				"KAFKA_NODE_ID":                    "1",
				"KAFKA_PROCESS_ROLES":              "broker,controller",
				"KAFKA_CONTROLLER_LISTENER_NAMES":  "CONTROLLER",
				"KAFKA_CONTROLLER_QUORUM_VOTERS":   "1@" + s.listen("CONTROLLER", "PLAINTEXT"),
				"KAFKA_INTER_BROKER_LISTENER_NAME": "PLAINTEXT",
				"KAFKA_SASL_ENABLED_MECHANISMS":    "PLAIN",
				"KAFKA_LOG_DIRS":                   filepath.Join(t.TempDir(), "data"),
			}
			test(t, s, func() *rig.Process { return rig.Start(t, name, command(s)) })
		})
	}
}

func (s *service) listen(name, protocol string) (address string) {
	s.protocols[name], s.addresses[name] = protocol, rig.FreeAddress(s.t)
	return s.addresses[name]
}

func (s *service) file(content string) (path string) {
	path = filepath.Join(s.t.TempDir(), "file")
	require.NoError(s.t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func (s *service) environ() []string {
	var listeners, protocols []string
	for name, protocol := range s.protocols {
		listeners, protocols = append(listeners, name+"://"+s.addresses[name]), append(protocols, name+":"+protocol)
	}
	environ := []string{"KAFKA_LISTENERS=" + strings.Join(listeners, ","), "KAFKA_LISTENER_SECURITY_PROTOCOL_MAP=" + strings.Join(protocols, ",")}
	for name, value := range s.variables {
		environ = append(environ, name+"="+value)
	}
	return environ
}

func (s *service) klamm() *exec.Cmd {
	cmd := exec.Command(rig.Binary(s.t), "serve", "--http", "off")
	cmd.Env = s.environ()
	return cmd
}

// kafka has the image's own class write server.properties and format the storage.
func (s *service) kafka() *exec.Cmd {
	none, final := s.t.TempDir(), s.t.TempDir()
	rig.Run(s.t, s.runClass("kafka.docker.KafkaDockerWrapper", "setup", "-D", none, "-M", none, "-F", final))
	return s.runClass("kafka.Kafka", filepath.Join(final, "server.properties"))
}

// runClass hands the JVM the variables that Kafka's scripts do, in their order and split as
// a shell splits them. The scripts themselves are not among Kafka's Maven artifacts.
func (s *service) runClass(args ...string) *exec.Cmd {
	var options []string
	for _, name := range []string{"HEAP", "JVM_PERFORMANCE", "GC_LOG", "JMX", "LOG4J"} {
		options = append(options, strings.Fields(s.variables["KAFKA_"+name+"_OPTS"])...)
	}
	cmd := rig.Java(rig.KafkaClasspath(s.t), slices.Concat(options, strings.Fields(s.variables["KAFKA_OPTS"]), args)...)
	cmd.Env = s.environ()
	return cmd
}

// await returns the broker's settings as it describes them, once it serves.
func (s *service) await(broker *rig.Process) map[string]string {
	for _, name := range slices.Sorted(maps.Keys(s.addresses)) {
		broker.Await("the listener "+name, func() bool {
			socket, err := net.Dial("tcp", s.addresses[name])
			return err == nil && socket.Close() == nil
		})
	}
	admin := kadm.NewClient(rig.Client(s.t, []string{s.addresses["PLAINTEXT"]}))
	broker.Await("the broker to list itself", func() bool {
		brokers, err := admin.ListBrokers(s.t.Context())
		return err == nil && len(brokers) == 1
	})
	described, err := admin.DescribeBrokerConfigs(s.t.Context(), 1)
	require.NoError(s.t, err)
	settings := map[string]string{}
	for _, setting := range described[0].Configs {
		settings[setting.Key] = setting.MaybeValue()
	}
	return settings
}

func (s *service) ping(listener string, options ...kgo.Opt) error {
	ctx, cancel := context.WithTimeout(s.t.Context(), rig.Patience)
	defer cancel()
	client := rig.Client(s.t, []string{s.addresses[listener]}, options...)
	defer client.Close()
	return client.Ping(ctx)
}
