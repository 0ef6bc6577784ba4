package main

import (
	"github.com/coreos/go-systemd/v22/daemon"
	"github.com/spf13/cobra"
)

// notifySystemd sends a state to the socket in $NOTIFY_SOCKET, if that is set.
func notifySystemd(command *cobra.Command, state string) {
	if _, err := daemon.SdNotify(false, state); err != nil {
		command.PrintErrln("warning: cannot notify the service manager:", err)
	}
}
