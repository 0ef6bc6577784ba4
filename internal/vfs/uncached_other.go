//go:build !linux

package vfs

func bypassCache(file File) Reader { return file }
