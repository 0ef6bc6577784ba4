package controller

import (
	"slices"

	"github.com/klamm/klamm/broker/internal/metadata"
)

// Lists of brokers are short, their order matters, and images share them. These
// functions keep the order and never write to an argument.

// filter returns the brokers that keep accepts, or nil if there are none.
func filter(brokers []int32, keep func(int32) bool) []int32 {
	var kept []int32
	for _, broker := range brokers {
		if keep(broker) {
			kept = append(kept, broker)
		}
	}
	return kept
}

func within(brokers, allowed []int32) []int32 {
	return filter(brokers, func(broker int32) bool { return slices.Contains(allowed, broker) })
}

func without(brokers []int32, unwanted ...int32) []int32 {
	return filter(brokers, func(broker int32) bool { return !slices.Contains(unwanted, broker) })
}

// union returns brokers, followed by those of more that are new to it.
func union(brokers []int32, more ...int32) []int32 {
	brokers = slices.Clip(brokers)
	for _, broker := range more {
		if !slices.Contains(brokers, broker) {
			brokers = append(brokers, broker)
		}
	}
	return brokers
}

func containsAll(brokers, wanted []int32) bool { return len(without(wanted, brokers...)) == 0 }

func first(brokers []int32, accept func(int32) bool) (broker int32, ok bool) {
	if at := slices.IndexFunc(brokers, accept); at >= 0 {
		return brokers[at], true
	}
	return 0, false
}

func sorted(brokers []int32) []int32 { return slices.Sorted(slices.Values(brokers)) }

// asFormer returns brokers as members of a former ISR that nothing is known of yet.
func asFormer(brokers []int32) (members []metadata.FormerMember) {
	for _, broker := range brokers {
		members = append(members, metadata.FormerMember{Broker: broker, MaxOffset: metadata.UnknownOffset})
	}
	return members
}

func brokersOf(members []metadata.FormerMember) (brokers []int32) {
	for _, member := range members {
		brokers = append(brokers, member.Broker)
	}
	return brokers
}

func filterFormer(members []metadata.FormerMember, keep func(int32) bool) []metadata.FormerMember {
	return slices.DeleteFunc(slices.Clone(members), func(member metadata.FormerMember) bool { return !keep(member.Broker) })
}
