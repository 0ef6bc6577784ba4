package main

import (
	"fmt"
	"os"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

func TestBrokerStopsCleanlyWhenItsTerminalCloses(t *testing.T) {
	t.Parallel()
	window, err := os.OpenFile("/dev/ptmx", os.O_RDWR|syscall.O_NOCTTY, 0)
	require.NoError(t, err)
	require.NoError(t, unix.IoctlSetPointerInt(int(window.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetInt(int(window.Fd()), unix.TIOCGPTN)
	require.NoError(t, err)
	tty, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|syscall.O_NOCTTY, 0)
	require.NoError(t, err)
	defer tty.Close()

	p := newProcess(t, "serve", "--data-dir", t.TempDir(), "--listen", "127.0.0.1:0", "--http", "off")
	p.Env = append(p.Env, "KAFKA_COMPRESSION_TYPE=producer")
	p.Stdin, p.SysProcAttr = tty, &syscall.SysProcAttr{Setsid: true, Setctty: true}
	require.NoError(t, p.Start())
	p.line()
	require.NoError(t, window.Close())
	_, status := p.end()
	require.Zero(t, status)
}
