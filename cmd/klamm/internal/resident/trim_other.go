//go:build !linux

package resident

func trim() error { return nil }
