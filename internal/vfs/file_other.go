//go:build !linux

package vfs

func (osFile) Reserve(int64, int64) bool { return false }

func (f osFile) SyncData() error { return f.Sync() }
