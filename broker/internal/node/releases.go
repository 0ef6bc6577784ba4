package node

import (
	"context"

	"github.com/rs/zerolog"

	"github.com/klamm/klamm/broker/internal/auth/trust"
	"github.com/klamm/klamm/broker/internal/cluster/membership"
	"github.com/klamm/klamm/broker/internal/config"
	"github.com/klamm/klamm/broker/internal/datadir"
	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/broker/internal/peer"
	"github.com/klamm/klamm/internal/testhook"
)

// checkReleases asks the cluster's controllers for their releases before a node claims
// a new directory or raises the format of an old one. After that, the node could not
// be started again on the release that the cluster runs.
//
// It comes before the node binds its ports, so that nodes which start together
// refuse each other's question at once, and do not wait for each other's answer.
func checkReleases(ctx context.Context, settings *config.Settings, machine testhook.Machine) error {
	self := settings.Node()
	if self.ControllerListener == "" || datadir.HasCurrentFormat(machine.Disk, self.MetadataDir) {
		return nil
	}
	// The server opens the stores again, and logs what there is to say of them.
	stores, err := trust.Open(func() *config.Settings { return settings }, zerolog.Nop())
	if err != nil {
		return err
	}
	defer stores.Close()
	dialer, err := peer.NewDialer(peer.Options{Settings: settings, Dial: machine.Dial, Stores: stores, Image: metadata.Empty})
	if err != nil {
		return err
	}
	defer dialer.Close()
	return membership.CheckReleases(ctx, self, dialer.Controller)
}
