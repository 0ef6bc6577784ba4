package newdir

import (
	"maps"
	"slices"
)

const (
	// implausibleID is more than any cluster has given out, but a client can make up any id.
	implausibleID = 1 << 62
	// roomForIDs is more than a cluster is going to give out.
	roomForIDs = 1 << 40
)

// ProducerIDs finds where a cluster must go on, to give out no producer id that its logs
// know. A producer with such an id could be fenced, or have its first batches taken for retries.
type ProducerIDs struct {
	next        int64
	implausible map[int64]bool
}

// Note adds an id that is taken, and with it all below, unless that would leave no room above.
func (p *ProducerIDs) Note(id int64) {
	if id < implausibleID {
		p.next = max(p.next, id+1)
		return
	}
	if p.implausible == nil {
		p.implausible = map[int64]bool{}
	}
	p.implausible[id] = true
}

// Next returns the first of a long run of free ids.
func (p *ProducerIDs) Next() int64 {
	next := p.next
	for _, id := range slices.Sorted(maps.Keys(p.implausible)) {
		if id-next < roomForIDs {
			next = id + 1
		}
	}
	return next
}
