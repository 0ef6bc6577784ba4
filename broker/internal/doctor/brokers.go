package doctor

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/broker/internal/observe"
)

const (
	maxSegments = 1000
	// Days of retention outgrow most disks at almost any pace, so a disk is a
	// finding only once it would be full within diskHorizon.
	diskHorizon   = time.Hour
	fullDiskBytes = 1 << 20
)

// checkReplicas gives one finding a topic, since a dead broker affects so many partitions.
func (e *examination) checkReplicas() {
	for topic := range e.Image.Topics() {
		if !e.concerns(topic.Name) || !e.maySee(kmsg.ACLResourceTypeTopic, topic.Name) {
			continue
		}
		worst, short := int32(-1), 0
		var missing []int32
		for index, p := range topic.Partitions {
			p = e.actual(p)
			absent := slices.DeleteFunc(slices.Clone(p.Replicas), func(id int32) bool { return slices.Contains(p.ISR, id) || slices.Contains(p.Adding, id) })
			if p.Leader == metadata.NoLeader {
				absent = e.unavailable(p)
			}
			if len(absent) == 0 {
				continue
			}
			short, missing = short+1, append(missing, absent...)
			if worst < 0 || inSync(p) < inSync(e.actual(topic.Partitions[worst])) {
				worst = int32(index)
			}
		}
		if short == 0 {
			continue
		}
		slices.Sort(missing)
		p := e.actual(topic.Partitions[worst])
		severity, state := Warning, fmt.Sprintf("has %d of %d replicas in sync", len(p.ISR), len(p.Replicas))
		if p.Leader == metadata.NoLeader {
			severity, state = Critical, "is offline, with no leader"
		} else if len(p.ISR) == 1 {
			severity = Critical
		}
		e.find(Finding{
			Kind: UnderReplicated, Severity: severity, Topic: topic.Name, Partition: &worst,
			Evidence: fmt.Sprintf("partition %d %s; replicas are missing in %d of %s, on brokers %v", worst, state, short, plural(len(topic.Partitions), "partition"), slices.Compact(missing)),
			Advice:   "Restart those brokers, or read their logs for disk and network errors. If one is gone for good, reassign its partitions.",
		})
	}
}

// unavailable returns the replicas of an offline partition that are no help. Its last ISR may still name the broker that is gone.
func (e *examination) unavailable(p *metadata.Partition) []int32 {
	return slices.DeleteFunc(slices.Clone(p.Replicas), func(id int32) bool {
		return e.Survey.NoController && e.Image.Broker(id).Active() && slices.Contains(p.ISR, id) // it only lacks an election
	})
}

func inSync(p *metadata.Partition) int {
	if p.Leader == metadata.NoLeader {
		return 0
	}
	return len(p.ISR)
}

func (e *examination) checkSegments() {
	if !e.maySeeCluster() {
		return
	}
	for _, p := range e.sortedPartitions() {
		if p.Segments > maxSegments {
			e.find(Finding{
				Kind: ManySegments, Severity: Warning, Topic: p.Topic, Partition: &p.Partition,
				Evidence: fmt.Sprintf("the partition has %d segments, of %s on average", p.Segments, size(float64(p.SizeBytes)/float64(p.Segments))),
				Advice:   "Raise the topic's segment.bytes or segment.ms, or shorten its retention. Records whose timestamps jump about also roll segments early.",
			})
		}
	}
}

func (e *examination) checkDisks() {
	if !e.maySeeCluster() {
		return
	}
	for _, disk := range e.Survey.Disks {
		var pace, withinHorizon float64
		var fastest observe.Growth
		for _, growth := range disk.Growing {
			if growth.RemainingBytes > 0 {
				pace += growth.BytesPerSecond
				withinHorizon += min(growth.RemainingBytes, growth.BytesPerSecond*diskHorizon.Seconds())
				if growth.BytesPerSecond > fastest.BytesPerSecond && e.partitions[growth.TopicPartition] != nil {
					fastest = growth
				}
			}
		}
		finding := Finding{
			Kind: DiskFilling, Severity: Critical, Topic: fastest.Topic,
			Evidence: fmt.Sprintf("%s on broker %d has %s free of %s", disk.Path, disk.Broker, size(float64(disk.UsableBytes)), size(float64(disk.TotalBytes))),
			Advice:   fmt.Sprintf("Set retention.bytes or a shorter retention.ms on %s, with a segment.bytes well below the free space, or add space. A full disk refuses writes until there is room again.", cmp.Or(fastest.Topic, "the largest topics")),
		}
		switch {
		case disk.Full:
			finding.Evidence = fmt.Sprintf("%s on broker %d is full, so producers are refused, while metadata and the coordinators use a reserve", disk.Path, disk.Broker)
			e.find(finding)
		case disk.TotalBytes <= 0:
		case disk.UsableBytes < fullDiskBytes:
			e.find(finding)
		case withinHorizon > float64(disk.UsableBytes):
			left := time.Duration(float64(disk.UsableBytes) / pace * float64(time.Second))
			finding.Evidence += fmt.Sprintf("; at %s a second it is full in %s, before retention frees any", size(pace), span(left))
			if left > diskHorizon/4 {
				finding.Severity = Warning
			}
			e.find(finding)
		}
	}
}

func (e *examination) checkThrottles() {
	if !e.maySeeQuotas() {
		return
	}
	for _, throttle := range e.Survey.Throttles {
		if !isRecent(throttle) {
			continue
		}
		affected := slices.DeleteFunc(slices.Clone(e.groups), func(g *group) bool {
			return !slices.ContainsFunc(g.Members, func(m observe.Member) bool { return holdsBack(throttle, m) })
		})
		unit, advice := describeQuota(throttle.Quota)
		e.findForReaders(Finding{
			Kind: Throttled, Severity: Warning,
			Evidence: fmt.Sprintf("broker %d holds %s to its %s of %s %s, most recently by a delay of %s",
				throttle.Broker, throttledName(throttle), throttle.Quota, strconv.FormatFloat(throttle.Rate, 'f', -1, 64), unit, span(throttle.Delay)),
			Advice: fmt.Sprintf("If the client needs more, raise its %s with klamm quotas set. %s make the same quota go further.", throttle.Quota, advice),
		}, affected)
	}
}

func describeQuota(quota string) (unit, savings string) {
	switch quota {
	case metadata.RequestPercentage:
		return "percent of a core", "Fewer and larger requests"
	case metadata.ControllerMutationRate:
		return "partitions a second", "Topics with fewer partitions"
	case metadata.ConnectionCreationRate:
		return "connections a second", "Clients that stay connected"
	}
	return "bytes a second", "Compressed batches"
}

func isRecent(throttle observe.Throttle) bool { return throttle.Age <= throttle.Delay+observe.Window }

func (e *examination) isThrottled(p *place) bool {
	return p.member != nil && slices.ContainsFunc(e.Survey.Throttles, func(t observe.Throttle) bool { return holdsBack(t, *p.member) })
}

func (e *examination) maySeeQuotas() bool {
	return e.May(kmsg.ACLOperationDescribeConfigs, kmsg.ACLResourceTypeCluster, metadata.ClusterResource)
}

func holdsBack(throttle observe.Throttle, member observe.Member) bool {
	slowsFetches := throttle.Quota == metadata.ConsumerByteRate || throttle.Quota == metadata.RequestPercentage
	return isRecent(throttle) && slowsFetches && throttle.ClientID != "" && throttle.ClientID == member.ClientID
}

func throttledName(throttle observe.Throttle) string {
	switch {
	case throttle.Quota == metadata.ConnectionCreationRate:
		return fmt.Sprintf("address %q", throttle.ClientID)
	case throttle.User == "":
		return fmt.Sprintf("client %q", throttle.ClientID)
	case throttle.ClientID == "":
		return fmt.Sprintf("user %q", throttle.User)
	}
	return fmt.Sprintf("client %q of user %q", throttle.ClientID, throttle.User)
}
