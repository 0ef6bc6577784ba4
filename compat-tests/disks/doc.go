// Package disks checks brokers on real ext4 disks that hang, turn read-only or fill up.
//
// The brokers run with no settings on loop-mounted images. A disk is frozen with
// fsfreeze under a partition's leader, a follower and the active controller; writes
// must resume within 15 s, and the broker must return at the thaw. A broker must stop
// promptly on a frozen disk and on a read-only one. On a disk that another program has
// filled, one with 8,000 partitions must start, serve a new group and delete a topic.
//
// It needs root, loop devices, mkfs.ext4 and fsfreeze. The mounts are in a namespace
// that ends with the run, and each test thaws what it froze.
package disks
