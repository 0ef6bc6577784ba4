//go:build unix && (!linux || race)

package server

import "syscall"

// The race detector learns from these calls that a reply comes after its request.

func shortRead(fd uintptr, data []byte) (int, error)  { return syscall.Read(int(fd), data) }
func shortWrite(fd uintptr, data []byte) (int, error) { return syscall.Write(int(fd), data) }
