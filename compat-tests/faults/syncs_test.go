package faults

import (
	"errors"
	"fmt"
	"unsafe"

	"golang.org/x/sys/unix"
)

// notification and verdict are the kernel's seccomp_notif and seccomp_notif_resp.
type notification struct {
	id     uint64
	thread uint32
	_      uint32
	number int32
	_      [12]byte
	args   [6]uint64
}

type verdict struct {
	id    uint64
	_     [12]byte
	flags uint32
}

// watch has the kernel hold each pwrite, fsync and fdatasync of the processes that
// the calling thread starts from now on, while the disk looks at the file. The
// broker under test is thus the one that ships, and its own word on what it has
// synced counts for nothing.
func (d *disk) watch() error {
	filter := []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS}, // the number of the system call
		{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: unix.SYS_PWRITE64, Jt: 3},
		{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: unix.SYS_FSYNC, Jt: 2},
		{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: unix.SYS_FDATASYNC, Jt: 1},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_USER_NOTIF},
	}
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	listener, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER, uintptr(unsafe.Pointer(&program)))
	if errno != 0 {
		return fmt.Errorf("cannot watch system calls with seccomp: %w", errno)
	}
	// On a busy machine this spares each call two waits for a core. Linux before 6.6 does without.
	_ = unix.IoctlSetInt(int(listener), unix.SECCOMP_IOCTL_NOTIF_SET_FLAGS, unix.SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP)
	go func() {
		for {
			var call notification
			_, _, errno := unix.Syscall(unix.SYS_IOCTL, listener, unix.SECCOMP_IOCTL_NOTIF_RECV, uintptr(unsafe.Pointer(&call)))
			if errors.Is(errno, unix.EINTR) || errors.Is(errno, unix.ENOENT) {
				continue // a signal reached one side or the other, and the call will come again
			} else if errno != 0 {
				panic(errno)
			}
			if path := fmt.Sprintf("/proc/%d/fd/%d", call.thread, call.args[0]); call.number == unix.SYS_PWRITE64 {
				d.beforeWrite(call.thread, path, span{int64(call.args[3]), int64(call.args[3] + call.args[2])})
			} else if !d.beforeSync(call.thread, path) {
				continue // with no verdict, the call waits until its process is killed
			}
			proceed := verdict{id: call.id, flags: unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE}
			// This fails only if the caller has been interrupted or killed meanwhile.
			_, _, _ = unix.Syscall(unix.SYS_IOCTL, listener, unix.SECCOMP_IOCTL_NOTIF_SEND, uintptr(unsafe.Pointer(&proceed)))
		}
	}()
	return nil
}
