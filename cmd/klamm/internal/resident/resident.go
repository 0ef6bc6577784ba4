// Package resident keeps unused parts of the binary out of the process's resident memory.
//
// The init function of every library runs at each start, used or not, and Linux maps
// 64 KiB around each page that one touches. That maps most of the binary for good,
// and the kernel is slower to reclaim mapped pages than the rest of its cache.
package resident
