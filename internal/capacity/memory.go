// Package capacity divides the memory and the file descriptors that the process
// may use between its parts. It reads limits and changes none. docs/limits.md has
// the same division as a table.
package capacity

import (
	"sync"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

// Memory is a limit in bytes. Its methods return each part's default share.
type Memory int64

// unknownMemory is large enough that every share takes its largest value.
const unknownMemory Memory = 1 << 40

// ProcessMemory returns the container's limit, or the machine's memory if that is less.
var ProcessMemory = sync.OnceValue(func() Memory {
	limit := unknownMemory
	for _, read := range []memlimit.Provider{memlimit.FromSystem, memlimit.FromCgroup} {
		if bytes, err := read(); err == nil { // an error means that there is no such limit to be seen
			limit = Memory(min(bytes, uint64(limit)))
		}
	}
	return limit
})

// Runtime is the soft limit for Go's collector. The rest is for the pages of the
// binary, and for the kernel's sockets and page cache.
func (m Memory) Runtime() int64 { return int64(max(m-max(m/10, 64<<20), m/2)) }

// Requests is for requests and replies in progress.
func (m Memory) Requests() int64 { return int64(min(m/4, 512<<20)) }

// Connections is for what open connections hold even when they are idle.
func (m Memory) Connections() int64 { return int64(m / 8) }

// GroupMembers is for the subscriptions and assignments that groups keep.
func (m Memory) GroupMembers() int64 { return int64(min(m/3, 512<<20)) }

// Cleaner is for the keys that compaction remembers.
func (m Memory) Cleaner() int64 { return int64(min(m/16, 128<<20)) }

// FetchSessions is for the partitions in consumers' fetch sessions. Followers have as much again.
func (m Memory) FetchSessions() int64 { return int64(m / 16) }

// Codecs is for the windows and blocks of the batches that are being decompressed.
func (m Memory) Codecs() int64 { return int64(m / 8) }

// Stored is for each kind of state that clients leave behind: committed offsets,
// the groups that have them, producers, transactional ids and schemas.
func (m Memory) Stored() int64 { return int64(min(m/16, 4<<30)) }

// Groups is how many groups fit into Stored, at 2 KiB each.
func (m Memory) Groups() int64 { return min(m.Stored()>>11, 200_000) }

// FollowerFetch is for the reply that a follower holds from each of its leaders.
func (m Memory) FollowerFetch() int64 { return int64(min(max(m/128, 1<<20), 10<<20)) }
