package endtoend

import (
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/klamm/klamm/broker/brokertest"
	"github.com/klamm/klamm/internal/testkit/promised"
	"github.com/klamm/klamm/internal/testkit/wiretest"
)

func TestPromisedAPIVersionsAreAdvertised(t *testing.T) {
	t.Parallel()
	cluster := brokertest.Start(t, brokertest.Settings(settings{
		"listeners": "PLAINTEXT://127.0.0.1:0,CONTROLLER://127.0.0.1:0", "controller.listener.names": "CONTROLLER",
	}))
	offer := promised.Offer{}
	for role, address := range map[string]string{"broker": cluster.Addrs()[0], "controller": controllerOf(t, cluster)} {
		for _, api := range wiretest.Ask[*kmsg.ApiVersionsResponse](t, wiretest.Dial(t, address), 0, new(kmsg.ApiVersionsRequest)).ApiKeys {
			subject := role + " " + kmsg.NameForKey(api.ApiKey)
			for version := api.MinVersion; version <= api.MaxVersion; version++ {
				offer[subject] = append(offer[subject], fmt.Sprint(version))
			}
		}
	}
	promised.Hold(t, "api-versions.txt", offer)
}

const module = "github.com/klamm/klamm/"

func TestPromisedGoAPIExists(t *testing.T) {
	t.Parallel()
	compiled := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) {
		file, err := exec.CommandContext(t.Context(), "go", "list", "-export", "-f", "{{.Export}}", path).Output()
		if err != nil {
			return nil, err
		}
		return os.Open(strings.TrimSpace(string(file)))
	})
	offer := promised.Offer{}
	for _, path := range []string{"broker", "broker/brokertest"} {
		imported, err := compiled.Import(module + path)
		require.NoError(t, err)
		for _, name := range imported.Scope().Names() {
			offerGoName(offer, imported.Name(), imported.Scope().Lookup(name))
		}
	}
	promised.Hold(t, "go-api.txt", offer)
}

// offerGoName enters an exported name with its type, or a type with its fields and methods.
func offerGoName(offer promised.Offer, owner string, object types.Object) {
	if !object.Exported() {
		return
	}
	name := owner + "." + object.Name()
	if _, isType := object.(*types.TypeName); !isType {
		offer[name+" "+goTypeText(object.Type())] = nil
		offerMembersOfUnpromised(offer, name, object.Type())
		return
	}
	offerMembers(offer, name, object.Type())
}

func offerMembers(offer promised.Offer, name string, owner types.Type) {
	if structure, ok := owner.Underlying().(*types.Struct); ok {
		offer[name+" struct"] = nil
		for field := range structure.Fields() {
			offerGoName(offer, name, field)
		}
	} else {
		offer[name+" "+goTypeText(owner.Underlying())] = nil
	}
	for receiver, of := range map[string]types.Type{name: owner, "*" + name: types.NewPointer(owner)} {
		for method := range types.NewMethodSet(of).Methods() {
			offerGoName(offer, receiver, method.Obj())
		}
	}
}

// offerMembersOfUnpromised follows a field whose type, or whose elements' type, is declared in another of our packages.
func offerMembersOfUnpromised(offer promised.Offer, field string, of types.Type) {
	if slice, ok := of.(*types.Slice); ok {
		of = slice.Elem()
	}
	if named, ok := types.Unalias(of).(*types.Named); ok && named.Obj().Pkg() != nil && promisedName(named.Obj().Pkg()) == "" {
		offerMembers(offer, field, named)
	}
}

// promisedName is empty for those of our packages whose types may move.
func promisedName(p *types.Package) string {
	if strings.HasPrefix(p.Path(), module) && p.Name() != "broker" && p.Name() != "brokertest" {
		return ""
	}
	return p.Name()
}

// goTypeText leaves out the names of parameters, which callers do not depend on.
func goTypeText(of types.Type) string {
	unnamed := func(tuple *types.Tuple) *types.Tuple {
		var all []*types.Var
		for v := range tuple.Variables() {
			all = append(all, types.NewParam(token.NoPos, nil, "", v.Type()))
		}
		return types.NewTuple(all...)
	}
	if f, ok := of.(*types.Signature); ok {
		of = types.NewSignatureType(nil, nil, nil, unnamed(f.Params()), unnamed(f.Results()), f.Variadic())
	}
	return types.TypeString(of, promisedName)
}
