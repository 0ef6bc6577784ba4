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
	if o.options.Replicas.DiskTrouble().LogsHang() {
		return o.disksAlone("a disk of broker %d hangs, so the partitions and groups that it still leads are not counted")
	}
	return o.answerInTime(ctx, q)
}

// disksAlone is the answer that takes no lock. gap is a format for the broker's id.
func (o *Observer) disksAlone(gap string) answer {
	survey := Survey{Started: map[int32]time.Time{o.options.NodeID: o.began}, Gaps: []string{fmt.Sprintf(gap, o.options.NodeID)}}
	for _, dir := range o.options.Replicas.DiskTrouble() {
		survey.Disks = append(survey.Disks, o.troubledDisk(dir))
	}
	return answer{Survey: survey}
}

func (o *Observer) troubledDisk(dir diskhealth.Status) Disk {
	disk := Disk{Broker: o.options.NodeID, Path: dir.Path, Full: dir.Full}
	if dir.Hung() {
		disk.HungFor = time.Since(dir.HungSince)
	}
	return disk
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
		return o.disksAlone("broker %d could not look at its partitions and groups in time; its disk may be slow")
	}
}
