package controller

import (
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/metadata"
)

// producerIDBlock is how many ids a broker takes at a time, as in Kafka.
const producerIDBlock = 1000

func (d *decision) allocateProducerIDs(request *kmsg.AllocateProducerIDsRequest) kmsg.Response {
	response := kmsg.NewPtrAllocateProducerIDsResponse()
	start := d.Image.NextProducerID()
	switch {
	case !d.isCurrent(request.BrokerID, request.BrokerEpoch):
		response.ErrorCode = kerr.StaleBrokerEpoch.Code
	case start+producerIDBlock < start:
		response.ErrorCode = kerr.UnknownServerError.Code
	default:
		d.emit(&metadata.ProducerIDsRecord{Next: start + producerIDBlock})
		response.ProducerIDStart, response.ProducerIDLen = start, producerIDBlock
	}
	return response
}
