package standin

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/spf13/cobra"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/cmd/klamm/internal/connect"
)

// newBeltCommand stands in for cub and ub, the scripts of Confluent's images.
func newBeltCommand() *cobra.Command {
	var servers, file string
	ready := &cobra.Command{
		Use:   "kafka-ready BROKERS SECONDS",
		Short: "Wait until the cluster has a number of brokers",
		Args:  cobra.ExactArgs(2),
		RunE: func(command *cobra.Command, args []string) error {
			wanted, countErr := strconv.ParseUint(args[0], 10, 16)
			seconds, timeErr := strconv.ParseUint(args[1], 10, 31)
			if countErr != nil || timeErr != nil {
				return fmt.Errorf("BROKERS and SECONDS must be numbers, not %q and %q", args[0], args[1])
			}
			properties, err := connect.ReadFile(file)
			if err != nil {
				return err
			}
			properties["bootstrap.servers"] = cmp.Or(servers, properties["bootstrap.servers"])
			properties["default.api.timeout.ms"] = fmt.Sprint(min(seconds*1000, math.MaxInt32))
			return withSession(command, &connect.Flags{}, properties, func(s *session) error { return awaitBrokers(s, int(wanted)) })
		},
	}
	ready.Flags().StringVarP(&servers, "bootstrap-servers", "b", "", "connect to the brokers at `HOST:PORT[,...]`")
	ready.Flags().StringVarP(&file, "config", "c", "", "read client settings from the properties `FILE`")
	alias(ready, map[string]string{"bootstrap_broker_list": "bootstrap-servers"})
	command := &cobra.Command{Short: "Wait for a cluster"}
	command.AddCommand(ready)
	return command
}

func awaitBrokers(s *session, wanted int) error {
	request := kmsg.NewPtrMetadataRequest()
	request.Topics = []kmsg.MetadataRequestTopic{}
	for found := 0; ; {
		if response, err := request.RequestWith(s.ctx, s.client); err == nil {
			if found = len(response.Brokers); found >= wanted {
				return nil
			}
		}
		select {
		case <-s.ctx.Done():
			return fmt.Errorf("found %d brokers, not %d", found, wanted)
		case <-time.After(100 * time.Millisecond):
		}
	}
}
