package api

import (
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/klamm/klamm/protocol"
)

// maxMentions is how often one request may ask about the same thing. Each
// answer can be large, so without a bound a small request could fill the memory.
const maxMentions = 8

type mentions[K comparable] map[K]int

func (m mentions[K]) count(key K) error {
	if m[key]++; m[key] > maxMentions {
		return protocol.Errorf(kerr.InvalidRequest, "the request names %q more than %d times", fmt.Sprint(key), maxMentions)
	}
	return nil
}

// occurrences counts the items that have each key.
func occurrences[Item any, Key comparable](items []Item, key func(Item) Key) map[Key]int {
	counts := make(map[Key]int, len(items))
	for _, item := range items {
		counts[key(item)]++
	}
	return counts
}
