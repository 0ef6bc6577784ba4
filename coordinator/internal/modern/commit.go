package modern

// HasHeldSince reports whether the member has had a unit without a break since an epoch. A commit
// may cross the heartbeat that raises the member's epoch, and is still good for such units.
func (c *CurrentAssignment[U]) HasHeldSince(unit U, epoch int32) bool {
	since, ok := c.Assigned[unit]
	if !ok {
		since, ok = c.Revoking[unit]
	}
	return ok && since <= epoch
}
