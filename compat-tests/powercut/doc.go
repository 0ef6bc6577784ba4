// Package powercut checks that what Klamm has acknowledged is on a real ext4 disk.
//
// The brokers run with no settings on loop-mounted images. Right after an
// acknowledgement they are killed and each image is copied while it is still
// mounted, so the copy lacks what is only in the page cache. The brokers then start
// on the copies, and must have every record, committed offset, transaction and share
// acknowledgement. With klamm.sync.acks=false, the same steps must lose some.
//
// It needs root, loop devices, mkfs.ext4 and kcat. The mounts are in a namespace
// that ends with the run, and the loop devices go with them.
package powercut
