package active

import (
	"github.com/klamm/klamm/broker/internal/cluster/watch"
	"github.com/klamm/klamm/broker/internal/controller"
	"github.com/klamm/klamm/internal/setting"
)

// removeExpiredTokens begins at once, since a term may be shorter than the interval.
func (t *term) removeExpiredTokens() {
	for {
		if _, err := t.change(t.ctx, controller.Controller.RemoveExpiredTokens); err != nil {
			t.Logger.Debug().Err(err).Msg("could not remove expired delegation tokens")
		}
		if !watch.Sleep(t.ctx, setting.DelegationTokenExpiryCheckIntervalMs.Get(t.Settings)) {
			return
		}
	}
}
