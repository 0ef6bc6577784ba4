package broker

import (
	"github.com/klamm/klamm/broker/internal/config"
	"github.com/klamm/klamm/broker/internal/node"
)

// Format writes the setting cluster.id into one broker's new data directories,
// so that a later [Start] has that id without being told. Start does not need
// it. If the broker has its directories already, Format leaves them as they
// are and reports false.
func Format(c Config) (formatted bool, err error) {
	settings, _, err := config.Load(c.sources())
	if err != nil {
		return false, err
	}
	return node.Format(settings)
}
