package api

import (
	"maps"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/internal/mirroradmin"
	"github.com/klamm/klamm/protocol"
)

// ApiVersions tells a client what the listener serves.
//
// v3 adds the client's software and the features, v4 features whose lowest
// level is 0, and v5 a check that the client has reached the node it meant to.
func init() {
	enter(row{key: kmsg.ApiVersions, maxVersion: 5, onControllers: true, access: anyone, serve: with(apiVersions, refuseAPIVersions)})
}

func apiVersions(c *call, request *kmsg.ApiVersionsRequest) kmsg.Response {
	if err := checkAPIVersions(c, request); err != nil {
		c.refused(err)
		return refuseAPIVersions(request, err)
	}
	if request.Version >= 3 {
		c.Conn.SoftwareName, c.Conn.SoftwareVersion = request.ClientSoftwareName, request.ClientSoftwareVersion
	}

	response := kmsg.NewPtrApiVersionsResponse()
	response.ApiKeys = make([]kmsg.ApiVersionsResponseApiKey, 0, len(table))
	for r := range publicRows {
		if r.isServedOn(c.Conn.Listener) {
			response.ApiKeys = append(response.ApiKeys, r.advertised())
		}
	}
	// A client library sends only what is listed.
	if r := rowFor(c.Conn, mirroradmin.Key); r != nil && request.ClientSoftwareName == mirroradmin.SoftwareName {
		response.ApiKeys = append(response.ApiKeys, r.advertised())
	}
	for _, feature := range metadata.SupportedFeatures() {
		// Clients before v4 fail on a lowest level of 0.
		if feature.Min > 0 || request.Version >= 4 {
			response.SupportedFeatures = append(response.SupportedFeatures,
				kmsg.ApiVersionsResponseSupportedFeature{Name: feature.Name, MinVersion: feature.Min, MaxVersion: feature.Max})
		}
	}
	levels := c.image.Features()
	for _, name := range slices.Sorted(maps.Keys(levels)) {
		if level := levels[name]; level > 0 {
			response.FinalizedFeaturesEpoch = int64(c.image.Index())
			response.FinalizedFeatures = append(response.FinalizedFeatures,
				kmsg.ApiVersionsResponseFinalizedFeature{Name: name, MinVersionLevel: level, MaxVersionLevel: level})
		}
	}
	return response
}

func checkAPIVersions(c *call, request *kmsg.ApiVersionsRequest) error {
	switch {
	case request.Version >= 3 && (!isSoftwareLabel(request.ClientSoftwareName) || !isSoftwareLabel(request.ClientSoftwareVersion)):
		return protocol.Errorf(kerr.InvalidRequest, "a client's software name and version are letters and digits, with '.' and '-' between")
	case (request.ClusterID == nil) != (request.NodeID == -1):
		return protocol.Errorf(kerr.InvalidRequest, "a client names both the cluster and the node that it expects, or neither")
	case request.ClusterID == nil || !c.Conn.Session.LoggedIn():
		return nil
	case *request.ClusterID != c.image.ClusterID() || request.NodeID != c.NodeID:
		return protocol.Errorf(kerr.RebootstrapRequired, "the client expects node %d of cluster %.40q, and this is node %d of %s",
			request.NodeID, *request.ClusterID, c.NodeID, c.image.ClusterID())
	}
	return nil
}

func isSoftwareLabel(label string) bool {
	return label != "" && strings.Trim(label, ".-") == label && !strings.ContainsFunc(label, func(r rune) bool {
		legal := 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || r == '.' || r == '-'
		return !legal
	})
}

func refuseAPIVersions(_ *kmsg.ApiVersionsRequest, err error) kmsg.Response {
	response := kmsg.NewPtrApiVersionsResponse()
	response.ErrorCode = protocol.ErrorCode(err)
	return response
}

// unsupportedAPIVersions answers a client that is newer than the broker. It is
// v0, which every client can read, and names the versions to try again with.
func unsupportedAPIVersions() kmsg.Response {
	response := kmsg.NewPtrApiVersionsResponse()
	response.ErrorCode = kerr.UnsupportedVersion.Code
	response.ApiKeys = append(response.ApiKeys, table[place(kmsg.ApiVersions)].advertised())
	return response
}
