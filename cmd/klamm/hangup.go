package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"
)

// onHangUp tells the two meanings of SIGHUP apart. It returns a context that ends if the signal
// means that the terminal has closed, or if the broker is a throwaway one, which nobody would
// come back for. Otherwise, and always under nohup, it asks on reloads to read the stores again.
func onHangUp(ctx context.Context, throwaway bool) (_ context.Context, reloads <-chan struct{}, release func()) {
	ctx, cancel := context.WithCancel(ctx)
	underNohup, hadTerminal := signal.Ignored(syscall.SIGHUP), hasTerminal()
	signals, asked := make(chan os.Signal, 1), make(chan struct{}, 1)
	signal.Notify(signals, syscall.SIGHUP)
	go func() {
		for range signals {
			if !underNohup && (throwaway || hadTerminal && !hasTerminal()) {
				cancel()
				continue
			}
			select {
			case asked <- struct{}{}:
			default:
			}
		}
	}()
	return ctx, asked, func() {
		signal.Stop(signals)
		close(signals)
		cancel()
	}
}

// hasTerminal reports whether the process has a controlling terminal, which it loses when that closes.
func hasTerminal() bool {
	tty, err := os.Open("/dev/tty")
	if err == nil {
		_ = tty.Close() // nothing was written
	}
	return err == nil
}
