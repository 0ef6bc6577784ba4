package vfs

import (
	"bytes"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
)

// AfterKill returns what a new process would find if this one died now:
// everything, with what was unsynced still unsynced. m itself carries on.
func (m *Memory) AfterKill() *Memory {
	m.mu.Lock()
	defer m.mu.Unlock()
	return &Memory{root: m.root.clone(map[*node]*node{}), capacity: m.capacity}
}

// AfterPowerCut returns what the disk would hold if the power failed now. With
// a nil luck, that is only what was synced. Otherwise luck picks which unsynced
// names and bytes reached the disk too, in no helpful order. m itself carries on.
func (m *Memory) AfterPowerCut(luck *rand.Rand) *Memory {
	m.mu.Lock()
	defer m.mu.Unlock()
	return &Memory{root: m.root.survivor(luck), capacity: math.MaxInt64}
}

func (n *node) clone(clones map[*node]*node) *node {
	if n == nil || clones[n] != nil {
		return clones[n]
	}
	twin := &node{content: n.content.share(), syncedContent: n.syncedContent.share(), dirtyFrom: n.dirtyFrom, dirtyTo: n.dirtyTo}
	clones[n] = twin
	if n.entries == nil {
		return twin
	}
	twin.entries, twin.syncedEntries = map[string]*node{}, map[string]*node{}
	for name, child := range n.entries {
		twin.entries[name] = child.clone(clones)
	}
	for name, child := range n.syncedEntries {
		twin.syncedEntries[name] = child.clone(clones)
	}
	for _, c := range n.changes {
		twin.changes = append(twin.changes, change{c.removed, c.added, c.node.clone(clones)})
	}
	return twin
}

func (n *node) survivor(luck *rand.Rand) *node {
	if n.entries == nil {
		kept := n.survivingContent(luck)
		return &node{content: kept.share(), syncedContent: kept.share()}
	}
	entries := maps.Clone(n.syncedEntries)
	for _, c := range n.changes {
		if luck != nil && luck.IntN(3) > 0 {
			c.applyTo(entries)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		entries[name] = entries[name].survivor(luck)
	}
	return &node{entries: entries, syncedEntries: maps.Clone(entries)}
}

func (n *node) survivingContent(luck *rand.Rand) content {
	if luck == nil {
		return n.syncedContent.share()
	}
	kept, safe := n.content.share(), len(n.syncedContent.data)
	if !bytes.HasPrefix(kept.data, n.syncedContent.data) {
		safe = 0
		for safe < len(kept.data) && kept.data[safe] == n.syncedContent.data[safe] {
			safe++
		}
	}
	point := safe + luck.IntN(len(kept.data)-safe+1)
	switch luck.IntN(4) {
	case 0:
		return n.syncedContent.share()
	case 1: // a torn end
		kept.data = kept.data[:point]
	case 2: // the size reached the disk, but a block before the end did not
		kept.data = slices.Clone(kept.data)
		clear(kept.data[point:min(point+32, len(kept.data))])
	}
	return kept
}
