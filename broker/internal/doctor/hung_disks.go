package doctor

import "fmt"

// checkHungDisks needs no window, since the broker has already waited for the disk.
func (e *examination) checkHungDisks() {
	if !e.maySeeCluster() {
		return
	}
	for _, disk := range e.Survey.Disks {
		if disk.HungFor > 0 {
			e.find(Finding{
				Kind: DiskHung, Severity: Critical,
				Evidence: fmt.Sprintf("%s on broker %d has not answered for %s", disk.Path, disk.Broker, span(disk.HungFor)),
				Advice: "Check that volume, its device and the kernel's log. Partitions with another replica in sync go on without this broker, " +
					"which returns by itself when the disk answers. If the disk is only slow, raise klamm.disk.timeout.ms.",
			})
		}
	}
}
