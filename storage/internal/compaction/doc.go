// Package compaction carries out one round of log compaction. It maps each dirty key to
// its latest offset, and then writes what is to be kept of each group of segments into a new
// segment, whose files end in .cleaned. Keys that do not fit in its memory are sorted in
// scratch files, so that one round does however many there are.
//
// The latest committed record of each key stays at its offset, and so does whatever a
// consumer or a new replica needs to learn of transactions and sequence numbers.
//
// A round works on copies of closed segments, and holds no lock. When to run one, and how
// a new segment takes the place of the old ones, is up to the [Log]. A [Round] belongs to one
// goroutine.
package compaction
