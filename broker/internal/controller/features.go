package controller

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/protocol"
)

// The upgrade types of UpdateFeatures.
const (
	upgrade         int8 = 1
	safeDowngrade   int8 = 2
	unsafeDowngrade int8 = 3
)

// updateFeatures changes every level that the request names, or none.
func (d *decision) updateFeatures(request *kmsg.UpdateFeaturesRequest) (kmsg.Response, error) {
	response := kmsg.NewPtrUpdateFeaturesResponse()
	for _, update := range request.FeatureUpdates {
		if request.Version == 0 {
			if update.UpgradeType = upgrade; update.AllowDowngrade {
				update.UpgradeType = safeDowngrade
			}
		}
		if reason := d.objectionTo(update); reason != "" {
			return nil, protocol.Errorf(kerr.InvalidUpdateVersion,
				"no feature was changed: %s cannot go to level %d, since %s", update.Feature, update.MaxVersionLevel, reason)
		}
		if !request.ValidateOnly && update.MaxVersionLevel != d.Image.Feature(update.Feature) {
			d.emit(&metadata.FeatureRecord{Name: update.Feature, Level: update.MaxVersionLevel})
		}
		result := kmsg.NewUpdateFeaturesResponseResult()
		result.Feature, result.ErrorMessage = update.Feature, new("") // never null in Kafka
		response.Results = append(response.Results, result)
	}
	return response, nil
}

// objectionTo returns why an update cannot be made, or nothing.
func (d *decision) objectionTo(update kmsg.UpdateFeaturesRequestFeatureUpdate) string {
	known := metadata.SupportedFeatures()
	at := slices.IndexFunc(known, func(feature metadata.FeatureRange) bool { return feature.Name == update.Feature })
	level, current := update.MaxVersionLevel, d.Image.Feature(update.Feature)
	switch {
	case update.UpgradeType < upgrade || update.UpgradeType > unsafeDowngrade:
		return "the upgrade type is unknown"
	case at < 0:
		return "there is no such feature"
	case level < known[at].Min || level > known[at].Max:
		return "this release does not run at that level"
	case level < current && update.UpgradeType == upgrade:
		return "that is a downgrade, and an upgrade was asked for"
	case level > current && update.UpgradeType != upgrade:
		return "that is an upgrade, and a downgrade was asked for"
	}
	return ""
}
