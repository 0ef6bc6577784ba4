package seed

import (
	"context"
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha256"
	"crypto/sha512"
	"errors"
	"hash"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"go.yaml.in/yaml/v3"

	"github.com/klamm/klamm/internal/textfile"
)

// scramIterations is the least that Kafka takes, and its tools' default.
const scramIterations = 4096

type mechanism struct {
	id   int8
	name string
	hash func() hash.Hash
}

func (m mechanism) String() string { return m.name }

var mechanisms = []mechanism{{1, "SCRAM-SHA-256", sha256.New}, {2, "SCRAM-SHA-512", sha512.New}}

// user holds salted passwords only.
type user struct {
	place
	name        string
	credentials []kmsg.AlterUserSCRAMCredentialsRequestUpsertion
}

func (r *reader) user(node *yaml.Node) user {
	f := r.fields(node, "a user", "name", "password", "passwordFile", "mechanisms")
	u := user{place: r.at(node), name: r.required(node, f, "name", "a user")}
	password, chosen := r.password(node, f), mechanisms
	if items := oneOrMore(f["mechanisms"]); len(items) > 0 {
		chosen = nil
		for _, item := range items {
			chosen = append(chosen, choice(r, item, "a mechanism", mechanisms[0], mechanisms...))
		}
	}
	for _, m := range chosen {
		salt := []byte(rand.Text())
		salted, err := pbkdf2.Key(m.hash, password, salt, scramIterations, m.hash().Size())
		if err != nil {
			r.fail(node, "%w", err)
		}
		u.credentials = append(u.credentials, kmsg.AlterUserSCRAMCredentialsRequestUpsertion{
			Name: u.name, Mechanism: m.id, Iterations: scramIterations, Salt: salt, SaltedPassword: salted,
		})
	}
	return u
}

func (r *reader) password(in *yaml.Node, f fields) string {
	file := f["passwordFile"]
	switch {
	case file == nil:
		if node := f["password"]; node != nil && node.Anchor != "" && node.Style == 0 {
			r.fail(node, "put the password in quotes: YAML takes what begins with & for an anchor")
		}
		return r.required(in, f, "password", "a user")
	case f["password"] != nil:
		r.fail(file, "password and passwordFile exclude each other")
		return ""
	}
	text, err := textfile.Read(r.beside(file, "passwordFile"))
	password := strings.TrimRight(text, "\n")
	if err != nil {
		r.fail(file, "%w", err)
	} else if password == "" || strings.Contains(password, "\n") || !textfile.Valid(password) {
		r.fail(file, "the password's file must hold one line of UTF-8")
	}
	return password
}

func (p *Plan) planUsers(ctx context.Context) error {
	if len(p.file.users) == 0 {
		return nil
	}
	response, err := ask[*kmsg.DescribeUserSCRAMCredentialsResponse](ctx, p.cluster, AnyBroker, kmsg.NewPtrDescribeUserSCRAMCredentialsRequest())
	if err == nil {
		err = errorOf(response.ErrorCode, response.ErrorMessage)
	}
	if err != nil && !errors.Is(err, kerr.ResourceNotFound) {
		return p.file.users[0].errorf("listing the users: %w", err)
	}
	for _, u := range p.file.users {
		if slices.ContainsFunc(response.Results, func(r kmsg.DescribeUserSCRAMCredentialsResponseResult) bool { return r.User == u.name }) {
			p.show(Change, "user", u.name, "sets the password again, since no broker tells whether it differs")
		} else {
			p.show(Create, "user", u.name, "")
		}
	}
	p.later(p.SetPasswords)
	return nil
}

// SetPasswords is the part of Apply that gives the file's users their credentials.
func (p *Plan) SetPasswords(ctx context.Context) error {
	for _, u := range p.file.users {
		// A request may alter a user only once.
		for credential := range slices.Chunk(u.credentials, 1) {
			request := kmsg.NewPtrAlterUserSCRAMCredentialsRequest()
			request.Upsertions = credential
			response, err := ask[*kmsg.AlterUserSCRAMCredentialsResponse](ctx, p.cluster, AnyBroker, request)
			var result *kmsg.AlterUserSCRAMCredentialsResponseResult
			if err == nil {
				result, err = only(response.Results)
			}
			if err == nil {
				err = errorOf(result.ErrorCode, result.ErrorMessage)
			}
			if err != nil {
				return u.errorf("setting the password of %s: %w", u.name, err)
			}
		}
	}
	return nil
}
