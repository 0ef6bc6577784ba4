package bootstrap

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/klamm/klamm/broker/internal/metadata"
)

// releases holds Kafka's names for the levels of metadata.version, from oldestLevel up.
const (
	oldestLevel = 7
	releases    = "3.3-IV3 3.4-IV0 3.5-IV0 3.5-IV1 3.5-IV2 3.6-IV0 3.6-IV1 3.6-IV2 3.7-IV0 3.7-IV1 3.7-IV2 3.7-IV3 3.7-IV4 3.8-IV0 3.9-IV0 " +
		"4.0-IV0 4.0-IV1 4.0-IV2 4.0-IV3 4.1-IV0 4.1-IV1 4.2-IV0 4.2-IV1 4.3-IV0 4.4-IV0 4.4-IV1 4.4-IV2"
)

// defaultLevels returns the level that Kafka gives each feature of a new cluster at a metadata.version.
func defaultLevels(metadataVersion int16) map[string]int16 {
	levels := map[string]int16{metadata.MetadataVersion: metadataVersion}
	// Each entry is the metadata.version from which on the next level is the default.
	for name, since := range map[string][]int16{
		metadata.KRaftVersion: {21}, metadata.GroupVersion: {22}, metadata.TransactionVersion: {24, 24},
		metadata.EligibleLeaderReplicasVersion: {26}, metadata.ShareVersion: {28, 31}, metadata.StreamsVersion: {29},
	} {
		reached, _ := slices.BinarySearch(since, metadataVersion+1)
		levels[name] = int16(reached)
	}
	return levels
}

// parseRelease reads 4.1-IV0, or 4.1 or 4.1.2 for the last level of that release.
func parseRelease(text string) (level int16, err error) {
	parts := strings.SplitN(text, ".", 3)
	wanted, names := strings.Join(parts[:min(len(parts), 2)], "."), strings.Fields(releases)
	for i, name := range slices.Backward(names) {
		if name == wanted || strings.HasPrefix(name, wanted+"-") {
			return int16(oldestLevel + i), nil
		}
	}
	return 0, fmt.Errorf("--release-version %q is not a release from %s to %s", text, names[0], names[len(names)-1])
}

// chooseFeatures returns the levels that are below those of a cluster that was never formatted.
func chooseFeatures(release string, features []string) (lowered map[string]int16, warnings []string, err error) {
	newest := int16(oldestLevel + strings.Count(releases, " "))
	highest, named := defaultLevels(newest), map[string]int16{}
	for _, feature := range features {
		name, levelText, _ := strings.Cut(feature, "=")
		name = strings.TrimSpace(name)
		level, err := strconv.ParseUint(strings.TrimSpace(levelText), 10, 15)
		_, repeated := named[name]
		switch most, known := highest[name]; {
		case err != nil:
			return nil, nil, fmt.Errorf("--feature %q is not NAME=LEVEL", feature)
		case !known:
			return nil, nil, fmt.Errorf("--feature %q is none of %s", name, strings.Join(slices.Sorted(maps.Keys(highest)), ", "))
		case int16(level) > most:
			return nil, nil, fmt.Errorf("--feature %s goes up to level %d", name, most)
		case repeated, name == metadata.MetadataVersion && release != "":
			return nil, nil, fmt.Errorf("the level of %s is given twice", name)
		}
		named[name] = int16(level)
	}

	metadataVersion, isNamed := named[metadata.MetadataVersion]
	if release != "" {
		if metadataVersion, err = parseRelease(release); err != nil {
			return nil, nil, err
		}
	} else if !isNamed {
		metadataVersion = newest
	}
	levels := defaultLevels(metadataVersion)
	maps.Copy(levels, named)
	lowered = map[string]int16{}
	for _, feature := range metadata.SupportedFeatures() {
		level := levels[feature.Name]
		if level < feature.Min {
			warnings = append(warnings, fmt.Sprintf("%s is %d and not %d, since Klamm does not run below that", feature.Name, feature.Min, level))
		}
		if level = max(level, feature.Min); level < feature.Max {
			lowered[feature.Name] = level
		}
	}
	return lowered, warnings, nil
}
