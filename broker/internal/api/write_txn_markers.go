package api

import (
	"context"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/peer"
	"github.com/klamm/klamm/coordinator/txn"
	"github.com/klamm/klamm/internal/setting"
	"github.com/klamm/klamm/protocol"
)

// WriteTxnMarkers ends transactions in the partitions that this broker leads.
// It comes from a coordinator, or from an operator who aborts a transaction that
// hangs. v2 says which flow each marker belongs to.
func init() {
	enter(row{key: kmsg.WriteTxnMarkers, maxVersion: 2, access: perResource, serve: with((*call).writeTxnMarkers, refuseWriteTxnMarkers)})
}

func (c *call) writeTxnMarkers(request *kmsg.WriteTxnMarkersRequest) kmsg.Response {
	if !c.hasOnCluster(kmsg.ACLOperationClusterAction) && !c.mayCluster(kmsg.ACLOperationAlter) {
		err := protocol.Errorf(kerr.ClusterAuthorizationFailed, "writing a transaction's markers needs Alter or ClusterAction on the cluster")
		c.refused(err)
		return refuseWriteTxnMarkers(request, err)
	}
	ctx, cancel := context.WithTimeout(c, setting.RequestTimeoutMs.Get(c.Settings()))
	defer cancel()

	response := markersResponse(request, nil)
	for i, asked := range request.Markers {
		tag, err := peer.ReadMarkerTag(&asked)
		if err != nil {
			return refuseWriteTxnMarkers(request, protocol.Errorf(kerr.InvalidRequest, "a marker's tagged field ends too soon"))
		}
		markers := txn.Markers{
			Marker: protocol.Marker{ProducerID: asked.ProducerID, ProducerEpoch: asked.ProducerEpoch, CoordinatorEpoch: asked.CoordinatorEpoch, Commit: asked.Committed},
			V2:     asked.TransactionVersion >= 2, Serial: tag.Serial, Sync: tag.Sync,
		}
		for _, topic := range asked.Topics {
			markers.Partitions = appendPartitions(markers.Partitions, topic.Topic, topic.Partitions)
		}
		outcomes := c.Reconciler.WriteMarkers(ctx, markers, tag.LeaderEpochs)
		c.recordMarkers(markers, tag, outcomes)
		for _, topic := range response.Markers[i].Topics {
			for j := range topic.Partitions {
				topic.Partitions[j].ErrorCode, outcomes = c.partitionCode(outcomes[0]), outcomes[1:]
			}
		}
	}
	return response
}

func refuseWriteTxnMarkers(request *kmsg.WriteTxnMarkersRequest, err error) kmsg.Response {
	return markersResponse(request, err)
}

func markersResponse(request *kmsg.WriteTxnMarkersRequest, err error) *kmsg.WriteTxnMarkersResponse {
	response := kmsg.NewPtrWriteTxnMarkersResponse()
	for _, asked := range request.Markers {
		marker := kmsg.WriteTxnMarkersResponseMarker{ProducerID: asked.ProducerID}
		for _, topic := range asked.Topics {
			replies := kmsg.WriteTxnMarkersResponseMarkerTopic{Topic: topic.Topic}
			for _, index := range topic.Partitions {
				replies.Partitions = append(replies.Partitions, kmsg.WriteTxnMarkersResponseMarkerTopicPartition{Partition: index, ErrorCode: protocol.ErrorCode(err)})
			}
			marker.Topics = append(marker.Topics, replies)
		}
		response.Markers = append(response.Markers, marker)
	}
	return response
}
