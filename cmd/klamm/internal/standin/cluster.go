package standin

import (
	"cmp"
	"fmt"
	"net"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/cmd/klamm/internal/connect"
	"github.com/klamm/klamm/cmd/klamm/internal/terminal"
)

// plainCommand is a command that takes only the connection flags.
func plainCommand(use, short string, run func(*session) error) *cobra.Command {
	var connection connect.Flags
	command := &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs, RunE: func(command *cobra.Command, _ []string) error {
		return withSession(command, &connection, nil, run)
	}}
	connection.Register(command.Flags())
	alias(command, map[string]string{"config": "command-config"})
	return command
}

func newAPIVersionsCommand() *cobra.Command {
	return plainCommand("api-versions", "List the requests that each broker serves", printAPIVersions)
}

func newClusterCommand() *cobra.Command {
	command := &cobra.Command{Short: "Describe the cluster"}
	command.AddCommand(
		plainCommand("cluster-id", "Print the cluster's id", printClusterID),
		plainCommand("list-endpoints", "List the live brokers", printEndpoints),
		newAPIVersionsCommand(),
	)
	return command
}

func printClusterID(s *session) error {
	metadata, err := s.admin.BrokerMetadata(s.ctx)
	if err == nil {
		fmt.Fprintln(s.out, "Cluster ID:", terminal.Escape(metadata.Cluster))
	}
	return err
}

func printEndpoints(s *session) error {
	brokers, err := s.admin.ListBrokers(s.ctx)
	if err != nil {
		return err
	}
	rows := [][]string{{"ID", "HOST", "PORT", "RACK", "STATE", "ENDPOINT_TYPE"}}
	for _, broker := range brokers {
		rows = append(rows, []string{fmt.Sprint(broker.NodeID), broker.Host, fmt.Sprint(broker.Port), rackOf(broker), "unfenced", "broker"})
	}
	printTable(s.out, []int{10, 0, 10, 10, 10, 0}, rows)
	return nil
}

func rackOf(broker kadm.BrokerDetail) string { return *cmp.Or(broker.Rack, new("null")) }

func addressOf(broker kadm.BrokerDetail) string {
	return net.JoinHostPort(broker.Host, strconv.Itoa(int(broker.Port)))
}

// printAPIVersions reports a broker that it cannot reach and goes on, as
// Kafka's tool does. Health checks depend on that: inside a container, an
// address advertised for the host often leads nowhere.
func printAPIVersions(s *session) error {
	brokers, err := s.admin.ListBrokers(s.ctx)
	if err != nil {
		return err
	}
	versions, err := s.admin.ApiVersions(s.ctx)
	if err != nil {
		return err
	}
	javaNames := strings.NewReplacer("ACL", "Acl", "SASL", "Sasl", "SCRAM", "Scram", "ID", "Id", "Assignments", "Reassignments")
	for _, broker := range brokers {
		heading := terminal.Escape(fmt.Sprintf("%s (id: %d rack: %s isFenced: false)", addressOf(broker), broker.NodeID, rackOf(broker)))
		served := versions[broker.NodeID]
		if served.Err != nil {
			fmt.Fprintf(s.out, "%s -> ERROR: %s\n", heading, terminal.Escape(served.Err.Error()))
			continue
		}
		var lines []string
		served.EachKeySorted(func(key, least, most int16) {
			span, usable := fmt.Sprintf("%d to %d", least, most), most
			if least == most {
				span = fmt.Sprint(most)
			}
			if known := kmsg.RequestForKey(key); known != nil {
				usable = min(most, known.MaxVersion())
			}
			lines = append(lines, fmt.Sprintf("\t%s(%d): %s [usable: %d]", javaNames.Replace(kmsg.NameForKey(key)), key, span, usable))
		})
		fmt.Fprintf(s.out, "%s -> (\n%s\n)\n", heading, strings.Join(lines, ",\n"))
	}
	return nil
}
