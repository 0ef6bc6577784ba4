package helm

import (
	"errors"
	"io"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/klamm/klamm/compat-tests/internal/rig"
)

const helmPackage = "kubernetes-helm=4.2.0"

// helm returns a command that gets the chart after its arguments, and values on its standard input.
func helm(t *testing.T, values string, args ...string) *exec.Cmd {
	dir := rig.Cached(t, "helm", helmPackage, func(dir string) {
		rig.Run(t, exec.Command("micromamba", "create", "--yes", "--quiet", "--prefix", filepath.Join(dir, "env"), "--channel", "conda-forge", helmPackage))
	})
	chart := filepath.Join(rig.Checkout(t), "deploy", "helm", "klamm")
	cmd := exec.Command(filepath.Join(dir, "env", "bin", "helm"), append(args, chart, "--values", "-")...)
	cmd.Env = []string{"HOME=" + t.TempDir()} // no kubeconfig of the user's
	cmd.Stdin = strings.NewReader(values)
	return cmd
}

func template(t *testing.T, values string) *exec.Cmd {
	return helm(t, values, "template", "--namespace", "shop", "events")
}

// object has the fields that the tests follow, of every kind that the chart renders.
type object struct {
	Kind     string
	Metadata metadata
	Data     map[string]string
	Spec     struct {
		Replicas    int
		ServiceName string `yaml:"serviceName"`
		Policy      string `yaml:"podManagementPolicy"`
		Template    struct {
			Metadata metadata
			Spec     podSpec
		}
		Claims          []struct{ Metadata metadata } `yaml:"volumeClaimTemplates"`
		PublishNotReady bool                          `yaml:"publishNotReadyAddresses"`
		Selector        map[string]any
		Ports           []struct {
			Name   string
			Port   int
			Target string `yaml:"targetPort"`
		}
		Ingress []struct {
			From  []map[string]any
			Ports []struct{ Port int }
		}
	}
}

type metadata struct {
	Name, Namespace     string
	Labels, Annotations map[string]string
}

type podSpec struct {
	GraceSeconds int `yaml:"terminationGracePeriodSeconds"`
	Security     struct {
		User    int `yaml:"runAsUser"`
		Group   int `yaml:"runAsGroup"`
		FSGroup int `yaml:"fsGroup"`
	} `yaml:"securityContext"`
	Containers []container
	Volumes    []struct {
		Name      string
		ConfigMap *struct{ Name string } `yaml:"configMap"`
		Secret    *struct {
			Name string `yaml:"secretName"`
			Mode uint32 `yaml:"defaultMode"`
		}
	}
}

type container struct {
	Command, Args []string
	Env           []struct {
		Name, Value string
		ValueFrom   struct {
			FieldRef struct {
				FieldPath string `yaml:"fieldPath"`
			} `yaml:"fieldRef"`
		} `yaml:"valueFrom"`
	}
	Ports []struct {
		Name   string
		Number int `yaml:"containerPort"`
	}
	Mounts []struct {
		Name string
		Path string `yaml:"mountPath"`
	} `yaml:"volumeMounts"`
	Startup   probe `yaml:"startupProbe"`
	Liveness  probe `yaml:"livenessProbe"`
	Readiness probe `yaml:"readinessProbe"`
}

type probe struct {
	Get struct{ Path, Port string } `yaml:"httpGet"`
}

// release holds what the chart renders, by KIND/NAME.
type release map[string]object

const (
	name        = "events-klamm"
	statefulSet = "StatefulSet/" + name
	configMap   = "ConfigMap/" + name
)

func render(t *testing.T, values string) release {
	objects := release{}
	decoder := yaml.NewDecoder(strings.NewReader(rig.Run(t, template(t, values))))
	for {
		var next object
		err := decoder.Decode(&next)
		if errors.Is(err, io.EOF) {
			return objects
		}
		require.NoError(t, err)
		objects[next.Kind+"/"+next.Metadata.Name] = next
	}
}
