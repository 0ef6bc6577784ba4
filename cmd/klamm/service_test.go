//go:build unix

package main

import (
	"bufio"
	"crypto/tls"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestServiceReportsItsStateAndReloadsItsStoresOnSIGHUP(t *testing.T) {
	t.Parallel()
	dir, err := os.MkdirTemp("", "") //nolint:usetesting // the path of a socket must be short
	require.NoError(t, err)
	defer os.RemoveAll(dir)
	manager, err := net.ListenPacket("unixgram", filepath.Join(dir, "notify"))
	require.NoError(t, err)
	defer manager.Close()
	nextState := func() string {
		message := make([]byte, 1024)
		require.NoError(t, manager.SetReadDeadline(time.Now().Add(time.Minute)))
		size, _, err := manager.ReadFrom(message)
		require.NoError(t, err)
		return string(message[:size])
	}
	store := filepath.Join(dir, "node.pem")
	replaceStore := func(content string) {
		require.NoError(t, os.WriteFile(store+".new", []byte(content), 0o600))
		require.NoError(t, os.Rename(store+".new", store))
	}
	first, second := newIdentity(t, "first"), newIdentity(t, "second")
	replaceStore(first.key + first.certificate)

	p := newProcess(t, "serve", "--http", "off", "--data-dir", t.TempDir(), "--override", "listeners=SSL://127.0.0.1:0",
		"--override", "ssl.keystore.type=PEM", "--override", "ssl.keystore.location="+store)
	p.Env, p.Stderr = append(p.Env, "NOTIFY_SOCKET="+manager.LocalAddr().String(), "KAFKA_COMPRESSION_TYPE=producer"), nil
	pipe, err := p.StderrPipe()
	require.NoError(t, err)
	require.NoError(t, p.Start())
	log := bufio.NewScanner(pipe)
	awaitLog := func(text string) {
		for !strings.Contains(log.Text(), text) {
			require.True(t, log.Scan(), "the log ended without %q", text)
		}
	}

	require.Contains(t, nextState(), "STATUS=Starting")
	address, ready := strings.CutPrefix(nextState(), "READY=1\nSTATUS=Serving on ")
	require.True(t, ready)
	shown := func() string {
		connection, err := tls.Dial("tcp", address, &tls.Config{InsecureSkipVerify: true})
		require.NoError(t, err)
		defer connection.Close()
		return connection.ConnectionState().PeerCertificates[0].Subject.CommonName
	}
	require.Equal(t, "first", shown())

	require.NoError(t, p.Process.Signal(syscall.SIGHUP))
	awaitLog("reading the key stores and trust stores again")
	for _, step := range []struct{ content, logged string }{{second.key + second.certificate, "the store has changed"}, {"no store", "the earlier one stays in use"}} {
		replaceStore(step.content)
		require.NoError(t, p.Process.Signal(syscall.SIGHUP))
		awaitLog(step.logged)
		require.Equal(t, "second", shown())
	}

	require.NoError(t, p.Process.Signal(syscall.SIGTERM))
	require.Contains(t, nextState(), "STOPPING=1\n")
	_, status := p.end()
	require.Zero(t, status)
}

func TestThrowawayBrokerStopsCleanlyOnSIGHUP(t *testing.T) {
	t.Parallel()
	for _, flag := range []string{"--ephemeral", "--managed"} {
		p := newProcess(t, "serve", flag, "--listen", "127.0.0.1:0", "--http", "off")
		p.Env = append(p.Env, "KAFKA_COMPRESSION_TYPE=producer")
		require.NoError(t, p.Start())
		p.line()
		require.NotEmpty(t, p.directories())
		require.NoError(t, p.Process.Signal(syscall.SIGHUP))
		_, status := p.end()
		require.Zero(t, status, flag)
	}
}
