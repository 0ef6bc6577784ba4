// Package doctor plants each kind of finding with real clients, and has the doctor find it.
//
// Healthy workloads run beside them and must give none. Every case has its own
// brokers, and all run at once at low rates, in about half a minute. The disk
// that fills is a tmpfs in a user namespace, so unshare must work.
package doctor
