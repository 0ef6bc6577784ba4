package api

import (
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/budget"
	"github.com/klamm/klamm/broker/internal/server/entrycount"
	"github.com/klamm/klamm/protocol"
)

// What a request is taken to need beside its frame. The estimates err on the high side.
const (
	// entryBytes is an entry of a list: decoded, in the handler's maps, and answered.
	entryBytes = 512
	// writtenPartitionBytes is a partition of a Produce or an OffsetCommit, whose handlers build little.
	writtenPartitionBytes = 256
	// textCopies counts a string once as it is decoded, and twice for the reply's growing buffer.
	textCopies = 3
	// listingBytes is set aside for a reply whose size is known only once it has been
	// made. That limits how many such replies are made at once, or lie unread.
	listingBytes = budget.MaxMediumBytes
	// describedPartitionBytes is a partition in a Metadata reply.
	describedPartitionBytes = 200
)

// isListing reports whether an API's reply grows with the broker's state, and not with its request.
func isListing(key kmsg.Key) bool {
	name := key.Name()
	return key == kmsg.OffsetFetch || strings.Contains(name, "Describe") || strings.HasPrefix(name, "List") && key != kmsg.ListOffsets
}

// admit decodes the request, and waits for the memory that serving it will take.
// If nothing in it points into its frame, that is given back at once.
func (c *call) admit(r *row) (kmsg.Request, error) {
	needsFrame := true
	request, err := decode(r, c.Header.Version, c.Body, func(counts entrycount.Counts) error {
		weight := entryBytes
		if r.overlaps {
			weight = writtenPartitionBytes
		}
		needsFrame = counts.Aliased || r.overlaps
		return c.Reserve(max(counts.Entries*weight+counts.TextBytes*textCopies, r.replyBytes))
	})
	if err != nil {
		return nil, err
	}
	if !needsFrame {
		c.ReleaseBody()
	}
	return request, c.reserveToServe(r, request)
}

// reserveToServe adds what only the decoded request shows. The replies to writes
// queue up, so their partitions count even in a request too small to have been counted.
func (c *call) reserveToServe(r *row, request kmsg.Request) error {
	var partitions, extra int
	switch request := request.(type) {
	case *kmsg.ProduceRequest:
		for i := range request.Topics {
			partitions += len(request.Topics[i].Partitions)
			for j := range request.Topics[i].Partitions {
				// The batches are checked one after another.
				extra = max(extra, protocol.Batch(request.Topics[i].Partitions[j].Records).HeldBytes())
			}
		}
	case *kmsg.OffsetCommitRequest:
		for i := range request.Topics {
			partitions += len(request.Topics[i].Partitions)
		}
	case *kmsg.MetadataRequest:
		extra = c.describedBytes(request)
	}
	if bytes := max(c.Reserved(), r.replyBytes, partitions*writtenPartitionBytes) + extra; bytes > c.Reserved() {
		return c.Reserve(bytes)
	}
	return nil
}

// describedBytes returns the weight of the topics that a Metadata reply will describe.
func (c *call) describedBytes(request *kmsg.MetadataRequest) int {
	if asksForAllTopics(request) {
		return c.image.TopicCount()*entryBytes + c.image.PartitionCount()*describedPartitionBytes
	}
	partitions := 0
	for _, asked := range request.Topics {
		topic := c.image.TopicByID(asked.TopicID)
		if topic == nil && asked.Topic != nil {
			topic = c.image.Topic(*asked.Topic)
		}
		if topic != nil {
			partitions += len(topic.Partitions)
		}
	}
	return min(partitions, c.image.PartitionCount()) * describedPartitionBytes
}

// copyLimit bounds the records that a reply holds in memory: all those of a ShareFetch,
// and those of a Fetch whose files cannot all be kept open. A first batch may exceed it.
func (c *call) copyLimit() int {
	if c.MemoryIsShort() {
		return 64 << 10
	}
	return 4 << 20
}
