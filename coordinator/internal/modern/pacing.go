package modern

import "github.com/klamm/klamm/coordinator/view"

// Two things set the pace at which members get new assignments: how soon the
// assignor may run again, and how soon a member is told to call again.

// mayAssign makes the assignor rest after a run, which lets a crowd of joiners share
// the next. A run in the future comes from another coordinator's clock, and holds nothing up.
func (g *Group[M, U]) mayAssign(nowMs int64, settings view.GroupSettings) bool {
	elapsedMs := nowMs - g.assignedAtMs
	return elapsedMs < 0 || elapsedMs >= g.kind.AssignmentInterval.Get(settings).Milliseconds()
}

// HeartbeatIntervalMs returns how long a member is to wait before its next heartbeat.
func (g *Group[M, U]) HeartbeatIntervalMs(settings view.GroupSettings) int32 {
	return int32(g.kind.HeartbeatIntervalMs.Get(settings))
}
