package backup

import (
	"fmt"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/sr"

	"github.com/klamm/klamm/compat-tests/internal/rig"
)

const authorizer = "org.apache.kafka.metadata.authorizer.StandardAuthorizer"

// serveHTTP gives a node a registry, whose address it keeps among the listeners.
func serveHTTP(t *testing.T, node *rig.Node) {
	command := node.Command
	node.Listeners["HTTP"] = rig.FreeAddress(t)
	node.Command = func(properties string) *exec.Cmd {
		cmd := command(properties)
		cmd.Args = append(cmd.Args, "--http", node.Listeners["HTTP"])
		return cmd
	}
}

func registryOf(t *testing.T, node *rig.Node) *sr.Client {
	client, err := sr.NewClient(sr.URLs("http://" + node.Listeners["HTTP"] + "/registry"))
	require.NoError(t, err)
	return client
}

func tenantName(number int) string { return fmt.Sprintf("tenant%02d", number) }

// addTenant adds a user with an ACL, a quota and a schema, and returns the schema's id. It tries
// until a node that was killed is back, and each step may be repeated.
func addTenant(t *testing.T, node *rig.Node, admin *kadm.Client, name string) (schemaID int) {
	ctx := t.Context()
	node.AwaitIn(t, "the cluster to take "+name, func() bool {
		users, err := admin.AlterUserSCRAMs(ctx, nil, []kadm.UpsertSCRAM{{User: name, Mechanism: kadm.ScramSha256, Iterations: 4096, Password: name}})
		if err != nil || users.Error() != nil {
			return false
		}
		acls, err := admin.CreateACLs(ctx, kadm.NewACLs().Allow("User:"+name).Topics(name).ResourcePatternType(kadm.ACLPatternLiteral).Operations(kadm.OpRead))
		if err != nil || acls[0].Err != nil {
			return false
		}
		quotas, err := admin.AlterClientQuotas(ctx, []kadm.AlterClientQuotaEntry{{
			Entity: kadm.ClientQuotaEntity{{Type: "user", Name: &name}}, Ops: []kadm.AlterClientQuotaOp{{Key: "producer_byte_rate", Value: 1e6}},
		}})
		if err != nil || quotas[0].Err != nil {
			return false
		}
		schema, err := registryOf(t, node).CreateSchema(ctx, name, sr.Schema{Schema: fmt.Sprintf(`{"type":"fixed","name":%q,"size":1}`, name)})
		schemaID = schema.ID
		return err == nil
	})
	return schemaID
}

func (r restored) checkTenants(schemaIDs []int) {
	users, err := r.admin.DescribeUserSCRAMs(r.ctx)
	require.NoError(r, err)
	acls, err := r.admin.DescribeACLs(r.ctx, kadm.NewACLs().Allow().AllowHosts().AnyResource().ResourcePatternType(kadm.ACLPatternAny).Operations(kadm.OpAny))
	require.NoError(r, err)
	quotas, err := r.admin.DescribeClientQuotas(r.ctx, false, nil)
	require.NoError(r, err)
	count := len(schemaIDs)
	require.Equal(r, []int{count, count, count}, []int{len(users), len(acls[0].Described), len(quotas)})
	registry := registryOf(r.T, r.node)
	for number, id := range schemaIDs {
		require.Contains(r, users, tenantName(number))
		schema, err := registry.SchemaByID(r.ctx, id)
		require.NoError(r, err)
		require.Contains(r, schema.Schema, tenantName(number))
	}
}
