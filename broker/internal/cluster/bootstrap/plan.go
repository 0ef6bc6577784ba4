// Package bootstrap holds what the flags of kafka-storage format say of a node's
// first start: who votes in a new cluster, and what its metadata begins with. A
// format parses them into a [Plan] and stores it, and every start reads it back.
package bootstrap

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/klamm/klamm/broker/internal/config"
	"github.com/klamm/klamm/broker/internal/datadir"
	"github.com/klamm/klamm/broker/internal/metadata"
	"github.com/klamm/klamm/protocol"
)

// Flags are those of kafka-storage format, in its syntax.
type Flags struct {
	Standalone, NoInitialControllers bool
	InitialControllers               string
	ReleaseVersion                   string
	Features, SCRAMCredentials       []string
}

// Plan is the checked form of [Flags]. It is zero for a node that was never formatted.
type Plan struct {
	DirectoryID protocol.UUID `json:"directoryId"`
	// Voters maps the node ids of a new cluster's voters to their addresses. A standalone controller lists only itself.
	Voters map[int32]string `json:"voters,omitempty"`
	// Observer says that the controller founds no cluster, and joins one without a vote.
	Observer bool `json:"observer,omitempty"`
	// Features and Credentials count only on the controller that founds a cluster.
	Features    map[string]int16      `json:"features,omitempty"`
	Credentials []metadata.Credential `json:"credentials,omitempty"`
}

// NewPlan checks the flags against a node's settings. Address is where others reach
// its controller listener. The warnings name the levels of features that Klamm does not run at.
func NewPlan(flags Flags, node config.Node, address string) (plan Plan, warnings []string, err error) {
	plan.DirectoryID = protocol.NewUUID()
	if err := plan.chooseVoters(flags, node, address); err != nil {
		return Plan{}, nil, err
	}
	if plan.Features, warnings, err = chooseFeatures(flags.ReleaseVersion, flags.Features); err != nil {
		return Plan{}, nil, err
	}
	for i, text := range flags.SCRAMCredentials {
		credential, err := parseCredential(text)
		if err != nil {
			return Plan{}, nil, fmt.Errorf("--add-scram number %d: %w", i+1, err)
		}
		plan.Credentials = append(plan.Credentials, credential)
	}
	return plan, warnings, nil
}

// Write stores the plan in a node's directories.
func (p Plan) Write(dirs *datadir.Set) error {
	content, err := json.Marshal(p)
	if err != nil {
		return err
	}
	return dirs.WriteBootstrap(append(content, '\n'))
}

// Read returns the plan that a node's directories were formatted with.
func Read(dirs *datadir.Set) (plan Plan, err error) {
	content, path, err := dirs.ReadBootstrap()
	if content == nil || err != nil {
		return Plan{}, err
	}
	if err := json.Unmarshal(content, &plan); err != nil || plan.DirectoryID.IsZero() {
		return Plan{}, errors.New(path + " is damaged; restore it from a backup, or format an empty directory")
	}
	return plan, nil
}

// Records returns what a new cluster's metadata has beyond the usual.
func (p Plan) Records() (records []metadata.Record) {
	for _, name := range slices.Sorted(maps.Keys(p.Features)) {
		records = append(records, &metadata.FeatureRecord{Name: name, Level: p.Features[name]})
	}
	for _, credential := range p.Credentials {
		records = append(records, &metadata.CredentialRecord{Credential: credential})
	}
	return records
}
