package membership

import (
	"context"
	"fmt"
	"maps"
	"net"
	"slices"
	"sync"

	"github.com/klamm/klamm/broker/internal/cluster/link"
	"github.com/klamm/klamm/broker/internal/config"
)

// CheckReleases fails if a controller that the settings name is running a release
// that this node cannot share a cluster with. It is for a node that has yet to
// write to its directories, which it can then leave as they are. A controller that
// does not answer is no obstacle: the greeting still keeps the two apart later.
func CheckReleases(ctx context.Context, self config.Node, dial func(context.Context, string) (net.Conn, error)) error {
	addresses := self.BootstrapServers
	if len(self.Voters) > 0 {
		others := maps.Clone(self.Voters)
		delete(others, self.ID)
		addresses = slices.Collect(maps.Values(others))
	}
	var asking sync.WaitGroup
	defer asking.Wait()
	ctx, cancel := context.WithTimeout(ctx, inquiryTimeout)
	defer cancel()

	welcomes := make(chan *link.Welcome, len(addresses))
	for _, address := range addresses {
		asking.Go(func() { welcomes <- introduce(ctx, self.ID, address, dial) })
	}
	for range addresses {
		switch welcome := <-welcomes; {
		case welcome == nil:
		case welcome.Agreed == 0:
			return fmt.Errorf("%s. This node's data directory has not been changed", welcome.Refusal)
		case welcome.Leading:
			// It knows the cluster's version, so a controller that is down need not be waited for.
			return nil
		}
	}
	return nil
}

// introduce returns nil if the controller does not answer.
func introduce(ctx context.Context, nodeID int32, address string, dial func(context.Context, string) (net.Conn, error)) *link.Welcome {
	conn, err := dial(ctx, address)
	if err != nil {
		return nil
	}
	defer conn.Close()
	welcome, err := link.Greet(ctx, conn, link.Hello{From: link.Identity{NodeID: nodeID}, ToNode: link.AnyNode})
	if err != nil {
		return nil
	}
	return &welcome
}
