package client

import (
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/klamm/klamm/cmd/klamm/internal/terminal"
	"github.com/klamm/klamm/internal/admin"
)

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
	users, err := admin.ListUsers(s.ctx, s.admin)
	if err != nil {
		return err
	}
	table := terminal.NewTable("USER", "MECHANISMS", "ITERATIONS")
	for _, user := range users {
		var mechanisms []string
		var iterations []int32
		for _, c := range user.Credentials {
			mechanisms, iterations = append(mechanisms, c.Mechanism), append(iterations, c.Iterations)
		}
		table.Add(user.User, strings.Join(mechanisms, ","), terminal.IDs(slices.Compact(iterations)))
	}
	return s.show(users, table)
}

type credentialFlags struct {
	passwordFile, mechanism string
	password                admin.Password
	ifNotExists             bool
}

// register makes a command that sets a password. It asks before it connects, so that typing does not count towards --timeout.
func (f *credentialFlags) register(c *cluster, command *cobra.Command, apply func(*session, string) (string, error)) {
	command.Long = command.Short + ".\nThe password comes from --password-file, or else from standard input; a terminal asks for it twice.\n" +
		"--password and $KLAMM_PASSWORD are for your own login."
	command.Flags().StringVar(&f.passwordFile, "password-file", "", "read the new password from `FILE`")
	command.Flags().Int32Var(&f.password.Iterations, "iterations", 0, "hash the password `N` times, from 4096 to 16384 (default 4096, or as many as before)")
	command.Args = needs(1, 1)
	command.RunE = func(command *cobra.Command, args []string) (err error) {
		if flags := command.Flags(); flags.Changed("password") && !flags.Changed("user") && !flags.Changed("command-config") && !flags.Changed("command-property") {
			return errors.New("--password is for your own login; give the new one on standard input or with --password-file")
		}
		if f.password.Text, err = readNewPassword(command, f.passwordFile); err != nil {
			return err
		}
		return c.run(func(s *session, names []string) error {
			return s.change("user", names, func(name string) (string, error) { return apply(s, name) })
		})(command, args)
	}
}

func (f *credentialFlags) create(s *session, name string) (string, error) {
	err := admin.CreateUser(s.ctx, s.admin, admin.NewUser{Name: name, Mechanism: f.mechanism, Password: f.password})
	if errors.Is(err, admin.ErrUserExists) && f.ifNotExists {
		return "exists", nil
	}
	return "created", err
}

func (f *credentialFlags) changePassword(s *session, name string) (string, error) {
	return "password changed", admin.ChangePassword(s.ctx, s.admin, name, f.password)
}

func deleteUsers(s *session, names []string) error {
	return s.change("user", names, func(name string) (string, error) { return "deleted", admin.DeleteUser(s.ctx, s.admin, name) })
}

func (s *session) userNames() (names []string, err error) {
	users, err := admin.Users(s.ctx, s.admin)
	for _, user := range users {
		names = append(names, user.User)
	}
	return names, err
}

func (c *cluster) completeUsers() cobra.CompletionFunc { return c.complete((*session).userNames) }
