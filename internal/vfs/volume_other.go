//go:build !linux

package vfs

func (osFS) OpenVolume(string) Volume { return nil }
