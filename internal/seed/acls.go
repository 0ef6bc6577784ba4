package seed

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"go.yaml.in/yaml/v3"
)

// rule is one ACL as a broker keeps it.
type rule struct {
	kind            kmsg.ACLResourceType
	name            string
	pattern         kmsg.ACLResourcePatternType
	principal, host string
	operation       kmsg.ACLOperation
	permission      kmsg.ACLPermissionType
}

func (r rule) String() string {
	text := fmt.Sprintf("%s %s on %s %s", r.permission, r.operation, strings.ToLower(r.kind.String()), r.name)
	if r.pattern == kmsg.ACLResourcePatternTypePrefixed {
		text += " (prefixed)"
	}
	if r.host != "*" {
		text += " from " + r.host
	}
	return text
}

type acl struct {
	place
	rule rule
}

var resourceKeys = map[string]kmsg.ACLResourceType{
	"topic": kmsg.ACLResourceTypeTopic, "group": kmsg.ACLResourceTypeGroup,
	"transactionalId": kmsg.ACLResourceTypeTransactionalId, "cluster": kmsg.ACLResourceTypeCluster,
}

var operations = []kmsg.ACLOperation{
	kmsg.ACLOperationAll, kmsg.ACLOperationRead, kmsg.ACLOperationWrite, kmsg.ACLOperationCreate, kmsg.ACLOperationDelete,
	kmsg.ACLOperationAlter, kmsg.ACLOperationDescribe, kmsg.ACLOperationClusterAction, kmsg.ACLOperationDescribeConfigs,
	kmsg.ACLOperationAlterConfigs, kmsg.ACLOperationIdempotentWrite,
}

// acls returns one for each of an entry's operations.
func (r *reader) acls(node *yaml.Node) (acls []acl) {
	f := r.fields(node, "an ACL", "principal", "operations", "topic", "group", "transactionalId", "cluster", "pattern", "permission", "host")
	shared := rule{
		principal:  r.required(node, f, "principal", "an ACL"),
		host:       cmp.Or(r.text(f["host"], "host"), "*"),
		pattern:    choice(r, f["pattern"], "pattern", kmsg.ACLResourcePatternTypeLiteral, kmsg.ACLResourcePatternTypeLiteral, kmsg.ACLResourcePatternTypePrefixed),
		permission: choice(r, f["permission"], "permission", kmsg.ACLPermissionTypeAllow, kmsg.ACLPermissionTypeAllow, kmsg.ACLPermissionTypeDeny),
	}
	if kind, name, _ := strings.Cut(shared.principal, ":"); shared.principal != "" && (name == "" || kind == "" || kind != "User" && strings.EqualFold(kind, "User")) {
		r.fail(f["principal"], "a principal has the form User:NAME, not %.100q", shared.principal)
	}
	_, notAddress := netip.ParseAddr(shared.host)
	if _, notNetwork := netip.ParsePrefix(shared.host); shared.host != "*" && notAddress != nil && notNetwork != nil {
		r.fail(f["host"], "host must be an IP address or \"*\", not %.100q", shared.host)
	}
	resources := 0
	for key, kind := range resourceKeys {
		if f[key] != nil {
			shared.kind, shared.name, resources = kind, r.required(node, f, key, "an ACL"), resources+1
		}
	}
	switch {
	case node.Kind != yaml.MappingNode:
	case resources != 1:
		r.fail(node, "an ACL needs exactly one of topic, group, transactionalId and cluster")
	case len(oneOrMore(f["operations"])) == 0:
		r.fail(node, "an ACL needs operations, such as [read, describe]")
	case shared.kind == kmsg.ACLResourceTypeCluster:
		if shared.name != "true" || f["pattern"] != nil {
			r.fail(f["cluster"], "an ACL on the cluster has cluster: true, and no pattern")
		}
		shared.name = "kafka-cluster"
	case shared.name != "*" && strings.HasSuffix(shared.name, "*"):
		r.fail(node, "a * after a name is no wildcard; leave it out, and add pattern: prefixed")
	}
	for _, item := range oneOrMore(f["operations"]) {
		shared.operation = choice(r, item, "an operation", kmsg.ACLOperationUnknown, operations...)
		acls = append(acls, acl{r.at(node), shared})
	}
	return acls
}

func (c Cluster) rules(ctx context.Context) (map[rule]bool, error) {
	request := kmsg.NewPtrDescribeACLsRequest()
	request.ResourceType, request.ResourcePatternType = kmsg.ACLResourceTypeAny, kmsg.ACLResourcePatternTypeAny
	request.Operation, request.PermissionType = kmsg.ACLOperationAny, kmsg.ACLPermissionTypeAny
	response, err := ask[*kmsg.DescribeACLsResponse](ctx, c, AnyBroker, request)
	if err != nil {
		return nil, err
	}
	rules := map[rule]bool{}
	for _, on := range response.Resources {
		for _, a := range on.ACLs {
			rules[rule{on.ResourceType, on.ResourceName, on.ResourcePatternType, a.Principal, a.Host, a.Operation, a.PermissionType}] = true
		}
	}
	return rules, errorOf(response.ErrorCode, response.ErrorMessage)
}

func (p *Plan) planACLs(ctx context.Context) error {
	if len(p.file.acls) == 0 {
		return nil
	}
	existing, err := p.cluster.rules(ctx)
	if errors.Is(err, kerr.SecurityDisabled) {
		return p.file.acls[0].errorf("the cluster has no authorizer, so ACLs would do nothing; set authorizer.class.name to org.apache.kafka.metadata.authorizer.StandardAuthorizer")
	} else if err != nil {
		return p.file.acls[0].errorf("listing the ACLs: %w", err)
	}
	var missing []acl
	request := kmsg.NewPtrCreateACLsRequest()
	for _, a := range p.file.acls {
		r := a.rule
		if existing[r] {
			p.show(Keep, "acl", r.principal, r.String())
			continue
		}
		p.show(Create, "acl", r.principal, r.String())
		missing, existing[r] = append(missing, a), true
		request.Creations = append(request.Creations, kmsg.CreateACLsRequestCreation{
			ResourceType: r.kind, ResourceName: r.name, ResourcePatternType: r.pattern,
			Principal: r.principal, Host: r.host, Operation: r.operation, PermissionType: r.permission,
		})
	}
	if len(missing) == 0 {
		return nil
	}
	p.later(func(ctx context.Context) error {
		response, err := ask[*kmsg.CreateACLsResponse](ctx, p.cluster, AnyBroker, request)
		if err != nil {
			return missing[0].errorf("creating ACLs: %w", err)
		}
		var found mistakes
		for i, result := range response.Results[:min(len(response.Results), len(missing))] {
			if err := errorOf(result.ErrorCode, result.ErrorMessage); err != nil {
				found.add(missing[i].errorf("creating the ACL: %w", err))
			}
		}
		return found.err()
	})
	return nil
}
