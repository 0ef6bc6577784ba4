package client

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/klamm/klamm/cmd/klamm/internal/terminal"
	"github.com/klamm/klamm/internal/admin"
)

var errNoUser = errors.New("does not exist; klamm users lists the SCRAM users")

func newUsersCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "users", Aliases: []string{"user"}, Short: "List, create and delete SCRAM users, and change their passwords", Args: needs(0, 0),
		Example: "  klamm users create alice\n  klamm users create bob --password-file bob.secret\n  klamm users passwd alice",
	}
	c := newCluster(command, "print JSON")
	command.RunE = c.run(listUsers)
	var f credentialFlags
	create := &cobra.Command{Use: "create NAME", Short: "Create a user", ValidArgsFunction: cobra.NoFileCompletions}
	create.Flags().BoolVar(&f.ifNotExists, "if-not-exists", false, "leave a user who exists as they are")
	create.Flags().StringVar(&f.mechanism, "mechanism", "", "give the user only `MECHANISM`, SCRAM-SHA-256 or SCRAM-SHA-512 (default both)")
	completeFlag(create, "mechanism", "SCRAM-SHA-256", "SCRAM-SHA-512")
	passwd := &cobra.Command{Use: "passwd NAME", Short: "Change a user's password, for each mechanism that the user has", ValidArgsFunction: c.completeUsers()}
	f.register(c, create, f.create)
	f.register(c, passwd, f.changePassword)
	command.AddCommand(create, passwd, &cobra.Command{
		Use: "list", Aliases: []string{"ls"}, Short: "List users, which is the default", Args: needs(0, 0), RunE: command.RunE,
	}, &cobra.Command{
		Use: "delete NAME...", Aliases: []string{"remove"}, Short: "Delete users; their ACLs and quotas stay",
		Args: needs(1, -1), ValidArgsFunction: c.completeUsers(), RunE: c.run(deleteUsers),
	})
	return command
}

func listUsers(s *session, _ []string) error {
	users, err := admin.Users(s.ctx, s.admin)
	if err != nil {
		return err
	}
	type credential struct {
		Mechanism  string `json:"mechanism"`
		Iterations int32  `json:"iterations"`
	}
	type summary struct {
		User        string       `json:"user"`
		Credentials []credential `json:"credentials"`
	}
	summaries, table := []summary{}, terminal.NewTable("USER", "MECHANISMS", "ITERATIONS")
	for _, user := range users {
		u := summary{User: user.User}
		var mechanisms []string
		var iterations []int32
		for _, info := range user.CredInfos {
			u.Credentials = append(u.Credentials, credential{info.Mechanism.String(), info.Iterations})
			mechanisms, iterations = append(mechanisms, info.Mechanism.String()), append(iterations, info.Iterations)
		}
		summaries = append(summaries, u)
		table.Add(u.User, strings.Join(mechanisms, ","), terminal.IDs(slices.Compact(iterations)))
	}
	return s.show(summaries, table)
}

// credentialsOf returns none for a user who does not exist.
func (s *session) credentialsOf(name string) ([]kadm.CredInfo, error) {
	users, err := admin.Users(s.ctx, s.admin, name)
	if len(users) == 0 {
		return nil, err
	}
	return users[0].CredInfos, err
}

type credentialFlags struct {
	passwordFile, password, mechanism string
	iterations                        int32
	ifNotExists                       bool
}

// register makes a command that sets a password. It asks before it connects, so that typing does not count towards --timeout.
func (f *credentialFlags) register(c *cluster, command *cobra.Command, apply func(*session, string) (string, error)) {
	command.Long = command.Short + ".\nThe password comes from --password-file, or else from standard input; a terminal asks for it twice.\n" +
		"--password and $KLAMM_PASSWORD are for your own login."
	command.Flags().StringVar(&f.passwordFile, "password-file", "", "read the new password from `FILE`")
	command.Flags().Int32Var(&f.iterations, "iterations", 0, "hash the password `N` times, from 4096 to 16384 (default 4096, or as many as before)")
	command.Args = needs(1, 1)
	command.RunE = func(command *cobra.Command, args []string) (err error) {
		if flags := command.Flags(); flags.Changed("password") && !flags.Changed("user") && !flags.Changed("command-config") && !flags.Changed("command-property") {
			return errors.New("--password is for your own login; give the new one on standard input or with --password-file")
		}
		if f.password, err = readNewPassword(command, f.passwordFile); err != nil {
			return err
		}
		return c.run(func(s *session, names []string) error {
			return s.change("user", names, func(name string) (string, error) { return apply(s, name) })
		})(command, args)
	}
}

func (f *credentialFlags) create(s *session, name string) (string, error) {
	if bare, typed := strings.CutPrefix(name, "User:"); typed {
		return "", fmt.Errorf("that is a principal; the user who logs in is called %s", bare)
	}
	wanted := []kadm.CredInfo{{Mechanism: kadm.ScramSha256}, {Mechanism: kadm.ScramSha512}}
	if f.mechanism != "" {
		mechanism, err := admin.ParseMechanism(f.mechanism)
		if err != nil {
			return "", err
		}
		wanted = []kadm.CredInfo{{Mechanism: mechanism}}
	}
	switch existing, err := s.credentialsOf(name); {
	case err != nil:
		return "", err
	case len(existing) > 0 && f.ifNotExists:
		return "exists", nil
	case len(existing) > 0:
		return "", errors.New("exists already; klamm users passwd changes the password, and --if-not-exists accepts it")
	}
	return "created", f.store(s, name, wanted)
}

// changePassword covers every mechanism, since the old password would go on working with one that is left out.
func (f *credentialFlags) changePassword(s *session, name string) (string, error) {
	existing, err := s.credentialsOf(name)
	if err != nil {
		return "", err
	} else if len(existing) == 0 {
		return "", errNoUser
	}
	return "password changed", f.store(s, name, existing)
}

func (f *credentialFlags) store(s *session, name string, credentials []kadm.CredInfo) error {
	var upsertions []kadm.UpsertSCRAM
	for _, c := range credentials {
		if f.iterations != 0 {
			c.Iterations = f.iterations
		}
		upsertions = append(upsertions, kadm.UpsertSCRAM{User: name, Mechanism: c.Mechanism, Iterations: c.Iterations, Password: f.password})
	}
	return admin.AlterCredentials(s.ctx, s.admin, nil, upsertions)
}

func deleteUsers(s *session, names []string) error {
	return s.change("user", names, func(name string) (string, error) {
		existing, err := s.credentialsOf(name)
		if err != nil {
			return "", err
		} else if len(existing) == 0 {
			return "", errNoUser
		}
		var deletions []kadm.DeleteSCRAM
		for _, c := range existing {
			deletions = append(deletions, kadm.DeleteSCRAM{User: name, Mechanism: c.Mechanism})
		}
		return "deleted", admin.AlterCredentials(s.ctx, s.admin, deletions, nil)
	})
}

func (s *session) userNames() (names []string, err error) {
	users, err := admin.Users(s.ctx, s.admin)
	for _, user := range users {
		names = append(names, user.User)
	}
	return names, err
}

func (c *cluster) completeUsers() cobra.CompletionFunc { return c.complete((*session).userNames) }
