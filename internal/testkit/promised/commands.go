package promised

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// CommandLines returns a line for each way to name a command below root, or one of its flags.
func CommandLines(root *cobra.Command) []string {
	path := root.CommandPath()
	lines := []string{path}
	for _, alias := range root.Aliases {
		lines = append(lines, path+", also as "+alias)
	}
	for _, flags := range []*pflag.FlagSet{root.LocalFlags(), root.InheritedFlags()} {
		flags.VisitAll(func(flag *pflag.Flag) {
			line := fmt.Sprintf("%s --%s", path, flag.Name)
			if flag.NoOptDefVal == "" {
				line += " VALUE"
			}
			if lines = append(lines, line); flag.Shorthand != "" {
				lines = append(lines, line+", also as -"+flag.Shorthand)
			}
		})
	}
	for name := range strings.FieldsSeq(root.Annotations["older flags"]) {
		lines = append(lines, fmt.Sprintf("%s --%s, an older name", path, name))
	}
	for _, command := range root.Commands() {
		lines = append(lines, CommandLines(command)...)
	}
	return lines
}
