package web

import (
	"errors"
	"net/http"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/internal/admin"
)

func init() {
	enter("GET /api/v1/users", (*visit).listUsers)
	enter("POST /api/v1/users", (*visit).createUser)
	enter("PUT /api/v1/users/{user}/password", (*visit).changePassword)
	enter("DELETE /api/v1/users/{user}", (*visit).deleteUser)
}

type userList struct {
	Users []admin.UserSummary `json:"users"`
}

type namedUser struct {
	User string `json:"user"`
}

// newPassword is salted and hashed before any handler sees it, so it reaches no log and no other broker.
type newPassword struct {
	Password   string `json:"password"`
	Iterations int32  `json:"iterations"`
}

func (p newPassword) parse() admin.Password {
	return admin.Password{Text: p.Password, Iterations: p.Iterations}
}

type newUser struct {
	namedUser
	newPassword
	Mechanism string `json:"mechanism"`
}

func (v *visit) listUsers() (any, error) {
	if err := v.needCluster(kmsg.ACLOperationDescribe); err != nil {
		return nil, err
	}
	var list userList
	return &list, v.administer(func(client *kgo.Client) (err error) {
		list.Users, err = admin.ListUsers(v, kadm.NewClient(client))
		return err
	})
}

func (v *visit) createUser() (any, error) {
	var body newUser
	if err := v.decode(&body); err != nil {
		return nil, err
	}
	user := admin.NewUser{Name: body.User, Mechanism: body.Mechanism, Password: body.parse()}
	err := v.changeUser(user.Name, user.Check(), func(client *kadm.Client) error { return admin.CreateUser(v, client, user) })
	if err == nil {
		writeJSON(v.response, http.StatusCreated, body.namedUser)
	}
	return nil, err
}

func (v *visit) changePassword() (any, error) {
	var body newPassword
	if err := v.decode(&body); err != nil {
		return nil, err
	}
	name, password := v.name("user"), body.parse()
	return namedUser{name}, v.changeUser(name, password.Check(), func(client *kadm.Client) error { return admin.ChangePassword(v, client, name, password) })
}

func (v *visit) deleteUser() (any, error) {
	name := v.name("user")
	return namedUser{name}, v.changeUser(name, nil, func(client *kadm.Client) error { return admin.DeleteUser(v, client, name) })
}

// changeUser makes a change unless the visitor may not, or the request has a fault.
func (v *visit) changeUser(name string, fault error, change func(*kadm.Client) error) error {
	if err := v.needCluster(kmsg.ACLOperationAlter); err != nil {
		return err
	}
	if fault != nil {
		return badRequest(fault)
	}
	err := v.administer(func(client *kgo.Client) error { return change(kadm.NewClient(client)) })
	switch {
	case errors.Is(err, admin.ErrNoUser):
		return errorf(http.StatusNotFound, "user %.300q %v", name, err)
	case errors.Is(err, admin.ErrUserExists):
		return errorf(http.StatusConflict, "user %.300q %v", name, err)
	}
	return err
}
