// Package coordinator answers for groups, transactions and share state, from
// shards that are folded from partitions of the internal topics. It knows no
// sockets and no files.
package coordinator

// Coordinator holds the shards that one broker leads.
type Coordinator struct{}
