package client

import (
	"fmt"
	"net/http"
	"time"

	"github.com/spf13/cobra"

	"github.com/klamm/klamm/cmd/klamm/internal/connect"
)

// newClusterResetCommand returns klamm reset, which only a Klamm broker can answer.
func newClusterResetCommand() *cobra.Command {
	// The broker tries for a minute, and its reason is the better one.
	api := &connect.HTTP{Timeout: 90 * time.Second}
	command := &cobra.Command{
		Use:   "reset",
		Short: "Return a throwaway cluster to its seeded state",
		Long: `Return a throwaway cluster to the state in which it became ready: the topics of
--topic and all of --apply, and nothing else. Clients may stay connected.
A broker that keeps its data refuses. For a group's offsets, see klamm groups reset.`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(command *cobra.Command, _ []string) error {
			answer, status, err := api.Ask(command.Context(), http.MethodPost, "/api/v1/reset", struct{}{})
			if err != nil {
				return err
			}
			if status != http.StatusOK || string(answer) != "{}\n" {
				return fmt.Errorf("%s answered %d %s\ncheck that --http names a Klamm broker's HTTP address", api.Address(), status, http.StatusText(status))
			}
			_, err = fmt.Fprintln(command.OutOrStdout(), "The cluster is back in its seeded state.")
			return err
		},
	}
	api.Register(command)
	return command
}
