package newdir

import "slices"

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
	implausible []int64
}

// Note adds an id that is taken, and with it all below, unless that would leave no room above.
func (p *ProducerIDs) Note(id int64) {
	if id < implausibleID {
		p.next = max(p.next, id+1)
	} else {
		p.implausible = append(p.implausible, id)
	}
}

// Next returns the first of a long run of free ids.
func (p *ProducerIDs) Next() int64 {
	next := p.next
	slices.Sort(p.implausible)
	for _, id := range p.implausible {
		if id-next < roomForIDs {
			next = id + 1
		}
	}
	return next
}
