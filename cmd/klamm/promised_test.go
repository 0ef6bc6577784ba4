package main

import (
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/klamm/klamm/cmd/klamm/internal/standin"
	"github.com/klamm/klamm/internal/testkit/promised"
)

func TestPromisedCommandsAndFlagsExist(t *testing.T) {
	offer, root := promised.Offer{}, newRootCommand()
	root.InitDefaultVersionFlag()
	offerCommand(offer, root)
	for _, name := range standin.Names() {
		offerCommand(offer, standin.Command(name))
	}
	promised.Hold(t, "commands.txt", offer)
}

// offerCommand enters a command and those below it. A flag that takes a value ends in "=".
func offerCommand(offer promised.Offer, command *cobra.Command) {
	words := slices.Clone(command.Aliases)
	for _, flags := range []*pflag.FlagSet{command.LocalFlags(), command.InheritedFlags()} {
		flags.VisitAll(func(flag *pflag.Flag) {
			word := "--" + flag.Name
			if flag.NoOptDefVal == "" {
				word += "="
			}
			if words = append(words, word); flag.Shorthand != "" {
				words = append(words, "-"+flag.Shorthand+"/"+flag.Name)
			}
		})
	}
	for name := range strings.FieldsSeq(command.Annotations["older flags"]) {
		words = append(words, "--"+name)
	}
	offer[command.CommandPath()] = words
	for _, below := range command.Commands() {
		offerCommand(offer, below)
	}
}
