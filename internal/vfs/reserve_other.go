//go:build !linux

package vfs

func (osFile) Reserve(int64, int64) {}
