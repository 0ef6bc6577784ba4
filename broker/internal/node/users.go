package node

import (
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/auth/sasl"
)

// createUsers creates the SCRAM users of the settings that do not exist, and
// returns once every node knows them.
func createUsers(ctx context.Context, nodes []*node) error {
	first := nodes[0]
	requests, err := sasl.FirstUsers(first.static, first.cluster.Publisher.Image())
	if len(requests) == 0 {
		return err
	}
	for _, request := range requests {
		response, err := first.cluster.Forwarder.Ask(ctx, request)
		if err != nil {
			return fmt.Errorf("creating the users of klamm.scram.users: %w", err)
		}
		for _, result := range response.(*kmsg.AlterUserSCRAMCredentialsResponse).Results {
			if err := kerr.ErrorForCode(result.ErrorCode); err != nil {
				return fmt.Errorf("creating user %q of klamm.scram.users: %w", result.User, err)
			}
		}
	}
	return awaitAgreement(ctx, nodes)
}
