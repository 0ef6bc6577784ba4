package protocol

import (
	"fmt"
	"strings"
)

// GroupType is the protocol that a group's members speak, spelled as in ListGroups.
// A later broker may name one that is not listed here, so a switch on it needs a default.
type GroupType string

// The types of group.
const (
	ClassicGroup  GroupType = "classic"
	ConsumerGroup GroupType = "consumer"
	ShareGroup    GroupType = "share"
	StreamsGroup  GroupType = "streams"
)

// ListedGroupType returns the type that ListGroups gave, in any case. Before v5 it
// gives none, and the brokers that stop there have only classic groups.
func ListedGroupType(listed string) GroupType {
	if listed == "" {
		return ClassicGroup
	}
	return GroupType(strings.ToLower(listed))
}

// Unsupported returns the error for a group of a type that the caller cannot handle.
func (t GroupType) Unsupported() error {
	return fmt.Errorf("this version of klamm cannot work with a group of type %.50q", string(t))
}
