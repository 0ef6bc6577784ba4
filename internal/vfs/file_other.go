//go:build !linux

package vfs

func (osFile) Reserve(int64, int64) {}

func (f osFile) SyncData() error { return f.Sync() }
