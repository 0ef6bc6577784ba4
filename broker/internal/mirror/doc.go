// Package mirror copies topics from another cluster at their offsets, as an
// ordinary client that only reads there.
//
// The work has three parts. Package source connects to the other cluster. Package
// copier runs on every broker, and appends to the partitions that it leads. This
// package follows the source's topics, settings, groups and ACLs, on one broker at a
// time for each mirror. It also leads topics through promotion, on the broker that is asked.
//
// What lasts is in the metadata and in the logs, so any part may stop at any moment.
// A node without a mirror runs none of them.
package mirror
