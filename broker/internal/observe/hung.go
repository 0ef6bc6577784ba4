package observe

import (
	"context"
	"fmt"
	"time"

	"github.com/klamm/klamm/broker/internal/diskhealth"
)

// answerUnlessHung answers a question, but gives only the state of the disks if one hangs:
// a hung write holds the locks of its partition, and of any group that it was made for.
func (o *Observer) answerUnlessHung(ctx context.Context, q question) answer {
	trouble := o.options.Replicas.DiskTrouble()
	if !trouble.LogsHang() {
		return o.answerInTime(ctx, q)
	}
	return answer{Survey: Survey{
		Disks:   o.hungDisks(trouble),
		Started: map[int32]time.Time{o.options.NodeID: o.began},
		Gaps:    []string{fmt.Sprintf("a disk of broker %d hangs, so the partitions and groups that it still leads are not counted", o.options.NodeID)},
	}}
}

func (o *Observer) hungDisks(trouble diskhealth.Trouble) (disks []Disk) {
	for _, dir := range trouble {
		if dir.Hung() {
			disks = append(disks, Disk{Broker: o.options.NodeID, Path: dir.Path, HungFor: time.Since(dir.HungSince)})
		}
	}
	return disks
}

// answerInTime covers the seconds in which a write hangs and the disk does not yet count as hung.
func (o *Observer) answerInTime(ctx context.Context, q question) answer {
	answers, panics := make(chan answer, 1), make(chan any, 1)
	go func() {
		defer func() {
			if cause := recover(); cause != nil {
				panics <- cause
			}
		}()
		answers <- o.answer(ctx, q)
	}()
	select {
	case a := <-answers:
		return a
	case cause := <-panics:
		panic(cause) // on the goroutine that is prepared for it
	case <-time.After(brokerPatience * 7 / 8):
		return answer{Survey: Survey{Gaps: []string{fmt.Sprintf("broker %d could not look at its partitions in time; its disk may be slow", o.options.NodeID)}}}
	}
}
