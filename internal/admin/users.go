package admin

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
)

// ParseMechanism reads the name of a SCRAM mechanism.
func ParseMechanism(name string) (kadm.ScramMechanism, error) {
	for _, mechanism := range []kadm.ScramMechanism{kadm.ScramSha256, kadm.ScramSha512} {
		if strings.EqualFold(name, mechanism.String()) {
			return mechanism, nil
		}
	}
	return 0, fmt.Errorf("%.100q is neither SCRAM-SHA-256 nor SCRAM-SHA-512", name)
}

// Users returns the SCRAM users with these names, or all, sorted. One that does not exist is left out.
func Users(ctx context.Context, client *kadm.Client, names ...string) (users []kadm.DescribedUserSCRAM, err error) {
	described, err := client.DescribeUserSCRAMs(ctx, names...)
	for _, user := range described.Sorted() {
		if user.Err == nil {
			slices.SortFunc(user.CredInfos, func(a, b kadm.CredInfo) int { return int(a.Mechanism - b.Mechanism) })
			users = append(users, user)
		} else if !errors.Is(user.Err, kerr.ResourceNotFound) {
			err = errors.Join(err, Explained(user.Err, user.ErrMessage))
		}
	}
	return users, err
}

// Credential is what a broker tells of a stored password.
type Credential struct {
	Mechanism  string `json:"mechanism"`
	Iterations int32  `json:"iterations"`
}

// UserSummary is a user as the commands and the HTTP API show one.
type UserSummary struct {
	User        string       `json:"user"`
	Credentials []Credential `json:"credentials"`
}

// ListUsers returns all SCRAM users, sorted.
func ListUsers(ctx context.Context, client *kadm.Client) ([]UserSummary, error) {
	users, err := Users(ctx, client)
	summaries := []UserSummary{}
	for _, user := range users {
		summary := UserSummary{User: user.User}
		for _, info := range user.CredInfos {
			summary.Credentials = append(summary.Credentials, Credential{info.Mechanism.String(), info.Iterations})
		}
		summaries = append(summaries, summary)
	}
	return summaries, err
}

// AlterCredentials sends a request for each change, since Kafka refuses one that names a user twice.
// It stops at the first that fails, and says which were made by then.
func AlterCredentials(ctx context.Context, client *kadm.Client, deletions []kadm.DeleteSCRAM, upsertions []kadm.UpsertSCRAM) error {
	var done []string
	alter := func(mechanism kadm.ScramMechanism, deletion []kadm.DeleteSCRAM, upsertion []kadm.UpsertSCRAM) error {
		results, err := client.AlterUserSCRAMs(ctx, deletion, upsertion)
		for _, result := range results {
			err = errors.Join(err, Explained(result.Err, result.ErrMessage))
		}
		if err != nil && len(done) > 0 {
			return fmt.Errorf("%s was changed, but not %s: %w", strings.Join(done, " and "), mechanism, err)
		}
		done = append(done, mechanism.String())
		return err
	}
	for _, upsertion := range upsertions {
		if err := alter(upsertion.Mechanism, nil, []kadm.UpsertSCRAM{upsertion}); err != nil {
			return err
		}
	}
	for _, deletion := range deletions {
		if err := alter(deletion.Mechanism, []kadm.DeleteSCRAM{deletion}, nil); err != nil {
			return err
		}
	}
	return nil
}
