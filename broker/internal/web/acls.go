package web

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/internal/admin"
	"github.com/klamm/klamm/protocol"
)

func init() {
	enter("GET /api/v1/acls", (*visit).listACLs)
	enter("POST /api/v1/acls", (*visit).addACLs)
	enter("DELETE /api/v1/acls", (*visit).deleteACL, "principal", "permission", "operation", "resourceType", "resourceName", "patternType", "host")
}

type aclList struct {
	// Enforced is false in a cluster with no authorizer.
	Enforced bool        `json:"enforced"`
	ACLs     []admin.ACL `json:"acls"`
}

// aclFields are those that one ACL shares with a request for several.
type aclFields struct {
	Principal    string `json:"principal"`
	Permission   string `json:"permission"`
	ResourceType string `json:"resourceType"`
	ResourceName string `json:"resourceName"`
	PatternType  string `json:"patternType"`
	Host         string `json:"host"`
}

// storedACL names an ACL exactly as the list has it.
type storedACL struct {
	aclFields
	Operation string `json:"operation"`
}

type newACLs struct {
	aclFields
	Operations []string   `json:"operations"`
	Role       string     `json:"role"`
	Replaces   *storedACL `json:"replaces"`
}

func (v *visit) listACLs() (any, error) {
	list := aclList{Enforced: v.node.Guard.EnforcesACLs(), ACLs: []admin.ACL{}}
	if err := v.needCluster(kmsg.ACLOperationDescribe); err != nil || !list.Enforced {
		return list, err
	}
	return &list, v.administer(func(client *kgo.Client) (err error) {
		list.ACLs, err = admin.ListACLs(v, client)
		return err
	})
}

// addACLs deletes the ACL that is replaced last, so that neither a right nor a denial lapses in between.
func (v *visit) addACLs() (any, error) {
	if err := v.needCluster(kmsg.ACLOperationAlter); err != nil {
		return nil, err
	}
	body := newACLs{aclFields: aclFields{Permission: "ALLOW", PatternType: "LITERAL", Host: "*"}}
	if err := v.decode(&body); err != nil {
		return nil, err
	}
	acls, err := body.parse()
	var old admin.ACL
	if err == nil && body.Replaces != nil {
		old, err = body.Replaces.parse()
	}
	if err != nil {
		return nil, badRequest(err)
	}
	return aclList{true, acls}, v.administer(func(client *kgo.Client) error {
		if body.Replaces != nil {
			if existing, err := admin.ListACLs(v, client); err != nil || !slices.Contains(existing, old) {
				return cmp.Or(err, errorf(http.StatusConflict, "the ACL to replace no longer exists, so nothing was changed"))
			}
		}
		if _, err := admin.CreateACLs(v, client, acls); err != nil || body.Replaces == nil || slices.Contains(acls, old) {
			return err
		}
		if _, err := admin.DeleteACLs(v, client, []admin.ACL{old}); err != nil {
			return fmt.Errorf("the new ACL was added, but the old one may still hold: %w", err)
		}
		return nil
	})
}

// deleteACL needs every field, so that none which is forgotten can widen it.
func (v *visit) deleteACL() (any, error) {
	if err := v.needCluster(kmsg.ACLOperationAlter); err != nil {
		return nil, err
	}
	q := v.query()
	fields := aclFields{q.Get("principal"), q.Get("permission"), q.Get("resourceType"), q.Get("resourceName"), q.Get("patternType"), q.Get("host")}
	acl, err := storedACL{fields, q.Get("operation")}.parse()
	if err != nil {
		return nil, badRequest(err)
	}
	deleted := aclList{Enforced: true}
	return &deleted, v.administer(func(client *kgo.Client) (err error) {
		if deleted.ACLs, err = admin.DeleteACLs(v, client, []admin.ACL{acl}); err == nil && len(deleted.ACLs) == 0 {
			return errorf(http.StatusNotFound, "there is no such ACL")
		}
		return err
	})
}

// parse leaves the operation unset. It refuses the values that only a filter can have, such as ANY.
func (f aclFields) parse() (acl admin.ACL, err error) {
	acl.Principal, acl.Name, acl.Host = f.Principal, f.ResourceName, f.Host
	// What these cannot parse is unknown, which the checks below refuse.
	acl.Permission, _ = kmsg.ParseACLPermissionType(f.Permission)
	acl.Type, _ = kmsg.ParseACLResourceType(f.ResourceType)
	acl.Pattern, _ = kmsg.ParseACLResourcePatternType(f.PatternType)
	switch {
	case acl.Permission != kmsg.ACLPermissionTypeAllow && acl.Permission != kmsg.ACLPermissionTypeDeny:
		err = fmt.Errorf("permission must be ALLOW or DENY, not %.50q", f.Permission)
	case acl.Type == kmsg.ACLResourceTypeUnknown || acl.Type == kmsg.ACLResourceTypeAny:
		err = fmt.Errorf("resourceType must be TOPIC, GROUP, CLUSTER, TRANSACTIONAL_ID, DELEGATION_TOKEN or USER, not %.50q", f.ResourceType)
	case acl.Pattern != kmsg.ACLResourcePatternTypeLiteral && acl.Pattern != kmsg.ACLResourcePatternTypePrefixed:
		err = fmt.Errorf("patternType must be LITERAL or PREFIXED, not %.50q", f.PatternType)
	}
	return acl, err
}

func (s storedACL) parse() (admin.ACL, error) {
	if slices.Contains([]string{s.Principal, s.Permission, s.ResourceType, s.ResourceName, s.PatternType, s.Host, s.Operation}, "") {
		return admin.ACL{}, errorf(http.StatusBadRequest, "name the ACL as the list has it: by principal, permission, operation, resourceType, resourceName, patternType and host")
	}
	acl, err := s.aclFields.parse()
	operations, operationErr := admin.ParseOperations([]string{s.Operation})
	if err = cmp.Or(err, operationErr); err == nil {
		acl.Operation = operations[0]
	}
	return acl, err
}

func (n newACLs) parse() ([]admin.ACL, error) {
	shared, err := n.aclFields.parse()
	if shared.Type == kmsg.ACLResourceTypeCluster {
		shared.Name = cmp.Or(shared.Name, admin.ClusterResource().Name)
	}
	principals, principalErr := admin.ParsePrincipals(n.Principal)
	operations, operationsErr := admin.ParseOperations(n.Operations)
	rights := admin.Rights{Operations: operations, Producer: n.Role == "producer", Consumer: n.Role == "consumer"}
	switch err = cmp.Or(err, principalErr, operationsErr, checkResource(shared.Resource), admin.CheckHosts(n.Host)); {
	case err != nil:
	case n.Role != "" && !rights.Producer && !rights.Consumer:
		err = fmt.Errorf("role must be producer or consumer, not %.50q", n.Role)
	case n.Role != "" && shared.Permission == kmsg.ACLPermissionTypeDeny:
		err = fmt.Errorf("a role can only be allowed, since denying all that a %s needs would deny more than that; name the operations", n.Role)
	case n.Role == "" && len(operations) == 0:
		err = errorf(http.StatusBadRequest, "name at least one operation, or a role")
	default:
		operations, err = rights.On(shared.Type)
	}
	return admin.SortACLs(admin.Grant(shared.Permission, shared.Resource, principals, []string{n.Host}, operations)), err
}

// checkResource refuses a name that nothing has, which would make a denial that never holds.
func checkResource(r admin.Resource) error {
	switch {
	case r.Name == "":
		return errorf(http.StatusBadRequest, "the name of the resource is empty; * stands for all")
	case r.Name == "*" && r.Pattern == kmsg.ACLResourcePatternTypeLiteral:
		return nil
	case strings.HasPrefix(r.Name, "*") || strings.HasSuffix(r.Name, "*"):
		return fmt.Errorf("%.200q: a * stands for all only by itself, as a LITERAL name; for names that begin alike, leave it out and choose PREFIXED", r.Name)
	case r.Type == kmsg.ACLResourceTypeTopic && strings.Trim(r.Name, ".") != "":
		return protocol.CheckTopicName(r.Name)
	}
	return nil
}
