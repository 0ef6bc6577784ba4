package replica

import "context"

// Purge is for the reset of a throwaway cluster. It deletes every record that has been appended,
// whatever the topic's cleanup policy, and returns the log's new start once the followers have it too.
func (p *Partition) Purge(ctx context.Context) (start int64, err error) {
	start = -1
	err = p.await(ctx, func() (bool, error) {
		role := p.role.Load()
		if err := role.leads(AnyEpoch); err != nil {
			return false, err
		}
		offsets := role.log.Offsets()
		if start < 0 {
			start = offsets.End
		}
		if p.highWatermark < start || offsets.Start >= start {
			return offsets.Start >= start, nil
		}
		p.SkipBelow(start)
		defer p.watchers.notify()
		return true, role.log.AdvanceStart(start)
	})
	if err == nil {
		_, err = p.AwaitDeletion(ctx, start)
	}
	return start, err
}

// SkipBelow serves a consumer that asks for a purged offset from the first one after it. Told
// OFFSET_OUT_OF_RANGE instead, the consumer might go to the end, and miss what has been produced since.
func (p *Partition) SkipBelow(offset int64) { p.purgedBelow.Store(offset) }
