// Package overload floods a broker that has a cap on its memory or its open files, beside a client that must not notice.
//
// It needs Linux, prlimit, and the right to make a cgroup, which usually means root.
package overload
