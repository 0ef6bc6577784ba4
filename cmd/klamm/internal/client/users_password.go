package client

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/klamm/klamm/cmd/klamm/internal/terminal"
	"github.com/klamm/klamm/internal/admin"
	"github.com/klamm/klamm/internal/textfile"
)

const maxPasswordBytes = 64 << 10

// readNewPassword takes a password from a file, a terminal or a pipe. No error repeats any of it.
func readNewPassword(command *cobra.Command, file string) (password string, err error) {
	keyboard, typed := terminal.Keyboard(command.InOrStdin())
	switch {
	case file != "" && file != "-":
		password, err = textfile.ReadUpTo(file, maxPasswordBytes)
	case typed:
		password, err = askTwice(command, keyboard)
	default:
		password, err = textfile.ReadFrom(command.InOrStdin(), "standard input", maxPasswordBytes)
	}
	switch password = strings.TrimRight(password, "\n"); {
	case err != nil:
		return "", err
	case password == "":
		return "", errors.New("the new password is empty; give it on standard input or with --password-file")
	}
	return password, admin.Password{Text: password}.Check()
}

func askTwice(command *cobra.Command, keyboard int) (string, error) {
	password, err := terminal.AskSecret(command.Context(), keyboard, command.ErrOrStderr(), "New password: ")
	if err != nil {
		return "", err
	}
	again, err := terminal.AskSecret(command.Context(), keyboard, command.ErrOrStderr(), "Once more: ")
	if err == nil && again != password {
		err = errors.New("the two passwords differ")
	}
	return password, err
}
