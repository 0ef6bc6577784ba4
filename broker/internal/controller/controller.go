// Package controller holds the rules by which the cluster's metadata changes. It is
// pure: an image and an event go in, records and an answer come out. Package
// controller/active calls it on the active controller, one decision at a time, and
// commits the records through Raft before it answers.
//
// Whoever forwards a request has authorized it. Every change to an existing
// partition passes through [decision.change], which holds the election rules.
package controller

import (
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/config"
	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/protocol"
)

// Controller decides against one image.
type Controller struct {
	Image *metadata.Image
	// Settings are the active controller's static settings.
	Settings *config.Settings
	// LogEnds holds the latest report of each broker.
	LogEnds map[int32]LogEnds
	// NewID is the only source of randomness.
	NewID func() protocol.UUID
	// Now is the time of the decision.
	Now time.Time
	// Principal is the user who sent the request, which matters only for delegation tokens.
	Principal string
	// Charge, if set, is asked before partitions are created or deleted, and may refuse.
	Charge func(partitions int) error
	// OnLoss, if set, is told how many partitions of a decision may have lost committed records.
	OnLoss func(partitions int)
	// Warn is told of a decision that an operator should know of, such as an unclean election.
	Warn func(message string)
}

// Decide answers an admin request, AlterPartition or AllocateProducerIDs. An
// error fails the request as a whole, and comes with no records.
func (c Controller) Decide(request kmsg.Request) ([]metadata.Record, kmsg.Response, error) {
	d := c.begin()
	response, err := d.answer(request)
	if err != nil {
		return nil, nil, err
	}
	response.SetVersion(request.GetVersion())
	return d.finish(), response, nil
}

// IsReadOnly reports whether a request makes no records, whatever the image.
func IsReadOnly(request kmsg.Request) bool {
	switch request := request.(type) {
	case *kmsg.DescribeQuorumRequest, *kmsg.ListPartitionReassignmentsRequest:
		return true
	case *kmsg.CreateTopicsRequest:
		return request.ValidateOnly
	case *kmsg.CreatePartitionsRequest:
		return request.ValidateOnly
	case *kmsg.AlterConfigsRequest:
		return request.ValidateOnly
	case *kmsg.IncrementalAlterConfigsRequest:
		return request.ValidateOnly
	case *kmsg.AlterClientQuotasRequest:
		return request.ValidateOnly
	case *kmsg.UpdateFeaturesRequest:
		return request.ValidateOnly
	}
	return false
}

func (d *decision) answer(request kmsg.Request) (kmsg.Response, error) {
	switch request := request.(type) {
	case *kmsg.AlterPartitionRequest:
		return d.alterPartitions(request), nil
	case *kmsg.AllocateProducerIDsRequest:
		return d.allocateProducerIDs(request), nil
	case *kmsg.CreateTopicsRequest:
		return d.createTopics(request)
	case *kmsg.CreatePartitionsRequest:
		return d.createPartitions(request), nil
	case *kmsg.DeleteTopicsRequest:
		return d.deleteTopics(request)
	case *kmsg.AlterConfigsRequest:
		return d.alterConfigs(request), nil
	case *kmsg.IncrementalAlterConfigsRequest:
		return d.incrementalAlterConfigs(request), nil
	case *kmsg.ElectLeadersRequest:
		return d.electLeaders(request)
	case *kmsg.AlterPartitionAssignmentsRequest:
		return d.alterReassignments(request), nil
	case *kmsg.ListPartitionReassignmentsRequest:
		return d.listReassignments(request), nil
	case *kmsg.UnregisterBrokerRequest:
		return d.unregisterBroker(request)
	case *kmsg.AlterUserSCRAMCredentialsRequest:
		return d.alterSCRAMCredentials(request), nil
	case *kmsg.CreateDelegationTokenRequest:
		return d.createToken(request), nil
	case *kmsg.RenewDelegationTokenRequest:
		return d.renewToken(request), nil
	case *kmsg.ExpireDelegationTokenRequest:
		return d.expireToken(request), nil
	case *kmsg.UpdateFeaturesRequest:
		return d.updateFeatures(request)
	case *kmsg.CreateACLsRequest:
		return d.createACLs(request)
	case *kmsg.DeleteACLsRequest:
		return d.deleteACLs(request)
	case *kmsg.AlterClientQuotasRequest:
		return d.alterQuotas(request), nil
	}
	return nil, protocol.Errorf(kerr.InvalidRequest, "the controller does not answer %s", kmsg.NameForKey(request.Key()))
}

// Bootstrap returns the first records of a cluster: its version, its id and its features.
func (c Controller) Bootstrap(clusterID string) []metadata.Record {
	records := []metadata.Record{&metadata.ClusterVersionRecord{Version: metadata.OldestVersion}, &metadata.ClusterRecord{ID: clusterID}}
	for _, feature := range metadata.SupportedFeatures() {
		records = append(records, &metadata.FeatureRecord{Name: feature.Name, Level: feature.Max})
	}
	return records
}
