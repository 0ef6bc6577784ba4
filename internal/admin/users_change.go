package admin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/klamm/klamm/internal/textfile"
)

// These errors continue a sentence that names the user.
var (
	ErrNoUser     = errors.New("does not exist")
	ErrUserExists = errors.New("exists already")
)

// Kafka takes no other numbers of iterations.
const minIterations, maxIterations = 4096, 16384

// Password is a new one. With no Iterations, it is hashed as often as the old one, or else 4096 times.
type Password struct {
	Text       string
	Iterations int32
}

// Check refuses a password that a client could not present. No error repeats any of it.
func (p Password) Check() error {
	switch {
	case p.Text == "":
		return errors.New("the new password is empty")
	case strings.Contains(p.Text, "\n"):
		return errors.New("the new password has several lines; give it alone, on one")
	case strings.TrimSpace(p.Text) != p.Text:
		return errors.New("the new password begins or ends with white space, which most clients' settings would drop; remove it")
	case !textfile.Valid(p.Text):
		return errors.New("the new password is not UTF-8")
	case p.Iterations != 0 && (p.Iterations < minIterations || p.Iterations > maxIterations):
		return fmt.Errorf("iterations must be from %d to %d, not %d", minIterations, maxIterations, p.Iterations)
	}
	return nil
}

// NewUser is a SCRAM user to create, with one Mechanism or, if that is empty, both.
type NewUser struct {
	Name, Mechanism string
	Password        Password
}

// Check refuses what [CreateUser] would, as far as it can tell without a cluster.
func (u NewUser) Check() error {
	_, err := u.credentials()
	return err
}

func (u NewUser) credentials() ([]kadm.CredInfo, error) {
	if bare, typed := strings.CutPrefix(u.Name, "User:"); typed {
		return nil, fmt.Errorf("that is a principal; the user who logs in is called %.200s", bare)
	}
	if u.Name == "" {
		return nil, errors.New("the user's name is empty")
	}
	if u.Mechanism == "" {
		return []kadm.CredInfo{{Mechanism: kadm.ScramSha256}, {Mechanism: kadm.ScramSha512}}, u.Password.Check()
	}
	mechanism, err := ParseMechanism(u.Mechanism)
	return []kadm.CredInfo{{Mechanism: mechanism}}, cmp.Or(err, u.Password.Check())
}

// CreateUser never replaces the password of a user who exists.
func CreateUser(ctx context.Context, client *kadm.Client, user NewUser) error {
	wanted, err := user.credentials()
	if err != nil {
		return err
	}
	if _, err := credentialsOf(ctx, client, user.Name); !errors.Is(err, ErrNoUser) {
		return cmp.Or(err, ErrUserExists)
	}
	return storePassword(ctx, client, user.Name, wanted, user.Password)
}

// ChangePassword covers every mechanism, since the old password would go on working with one that is left out.
func ChangePassword(ctx context.Context, client *kadm.Client, name string, password Password) error {
	existing, err := credentialsOf(ctx, client, name)
	if err = cmp.Or(password.Check(), err); err != nil {
		return err
	}
	return storePassword(ctx, client, name, existing, password)
}

// DeleteUser leaves the user's ACLs and quotas.
func DeleteUser(ctx context.Context, client *kadm.Client, name string) error {
	existing, err := credentialsOf(ctx, client, name)
	if err != nil {
		return err
	}
	var deletions []kadm.DeleteSCRAM
	for _, c := range existing {
		deletions = append(deletions, kadm.DeleteSCRAM{User: name, Mechanism: c.Mechanism})
	}
	return AlterCredentials(ctx, client, deletions, nil)
}

func credentialsOf(ctx context.Context, client *kadm.Client, name string) ([]kadm.CredInfo, error) {
	users, err := Users(ctx, client, name)
	if len(users) == 0 {
		return nil, cmp.Or(err, ErrNoUser)
	}
	return users[0].CredInfos, err
}

func storePassword(ctx context.Context, client *kadm.Client, name string, credentials []kadm.CredInfo, password Password) error {
	var upsertions []kadm.UpsertSCRAM
	for _, c := range credentials {
		upsertions = append(upsertions, kadm.UpsertSCRAM{User: name, Mechanism: c.Mechanism, Iterations: cmp.Or(password.Iterations, c.Iterations), Password: password.Text})
	}
	return AlterCredentials(ctx, client, nil, upsertions)
}
