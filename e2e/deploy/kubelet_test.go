//go:build linux

package deploy

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/remit-pdp/remit/internal/testkit/imagetest"
)

// object has the fields of the chart's objects that the tests read.
type object struct {
	APIVersion, Kind string
	Metadata         struct{ Name, Namespace string }
	Data             map[string]string
	Spec             struct {
		Selector map[string]any
		Ports    []struct {
			Port       int
			TargetPort string
		}
		Template struct {
			Metadata struct{ Labels map[string]string }
			Spec     struct {
				Containers []containerSpec
				Volumes    []volume
			}
		}
	}
	whole map[string]any
}

type containerSpec struct {
	Args []string
	Env  []struct {
		Name, Value string
		ValueFrom   *struct{ SecretKeyRef struct{ Name, Key string } }
	}
	Ports []struct {
		Name          string
		ContainerPort int
	}
	VolumeMounts []struct {
		Name, MountPath string
		ReadOnly        bool
	}
	StartupProbe, LivenessProbe, ReadinessProbe probe
}

type probe struct {
	HTTPGet struct{ Path, Port, Scheme string }
}

type volume struct {
	Name                  string
	ConfigMap, Secret     *projection
	PersistentVolumeClaim *struct{ ClaimName string }
}

type projection struct {
	Name, SecretName string
	Items            []struct{ Key, Path string }
}

// kubelet runs the pods of a rendered chart, with their arguments, variables and volumes unchanged. All share loopback.
type kubelet struct {
	t       *testing.T
	image   imagetest.Image
	objects []object
	secrets map[string]map[string]string
	claims  string // a folder with a folder for each PersistentVolumeClaim
}

func newKubelet(t *testing.T) *kubelet {
	return &kubelet{t: t, image: imagetest.Unpack(t), secrets: map[string]map[string]string{}, claims: t.TempDir()}
}

func (k *kubelet) find(kind, name string) object {
	for _, o := range k.objects {
		if o.Kind == kind && o.Metadata.Name == name {
			return o
		}
	}
	k.t.Fatalf("the chart has no %s named %s", kind, name)
	return object{}
}

type pod struct {
	*container
	stop func()
}

// start returns once a pod of the Deployment passes its three probes.
func (k *kubelet) start(name string) pod {
	deployment := k.find("Deployment", name)
	spec := deployment.Spec.Template.Spec.Containers[0]
	c := newContainer(k.t, k.image)
	for _, variable := range spec.Env {
		if from := variable.ValueFrom; from != nil {
			variable.Value = k.valueOf(k.secrets[from.SecretKeyRef.Name], from.SecretKeyRef.Key)
		}
		c.env = append(c.env, variable.Name+"="+variable.Value)
	}
	volumes := deployment.Spec.Template.Spec.Volumes
	for _, mount := range spec.VolumeMounts {
		named := volumes[slices.IndexFunc(volumes, func(v volume) bool { return v.Name == mount.Name })]
		c.mount(k.folderOf(named), mount.MountPath, mount.ReadOnly)
	}
	ports := map[string]int{}
	for _, port := range spec.Ports {
		ports[port.Name] = port.ContainerPort
	}
	k.route(deployment, ports)
	stop := c.start(slices.Concat(k.image.Entrypoint, spec.Args)...)
	for _, p := range []probe{spec.StartupProbe, spec.LivenessProbe, spec.ReadinessProbe} {
		awaitOK(k.t, fmt.Sprintf("%s://127.0.0.1:%d%s", p.HTTPGet.Scheme, ports[p.HTTPGet.Port], p.HTTPGet.Path))
	}
	return pod{c, stop}
}

// route checks that a Deployment's Service leads to its pods, and makes the Service's name lead to loopback.
func (k *kubelet) route(deployment object, ports map[string]int) {
	service := k.find("Service", deployment.Metadata.Name)
	for label, value := range service.Spec.Selector {
		if deployment.Spec.Template.Metadata.Labels[label] != value {
			k.t.Fatalf("the Service selects %s=%s, which the pod does not have", label, value)
		}
	}
	for _, port := range service.Spec.Ports {
		if ports[port.TargetPort] != port.Port {
			k.t.Fatalf("the Service has %+v, and the pod %v", port, ports)
		}
	}
	hosts := must(os.OpenFile(filepath.Join(k.image.Root, "etc/hosts"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o644))
	defer hosts.Close()
	must(fmt.Fprintf(hosts, "127.0.0.1 %s.%s.svc\n", service.Metadata.Name, service.Metadata.Namespace))
}

func (k *kubelet) folderOf(v volume) string {
	switch {
	case v.ConfigMap != nil:
		return k.project(k.find("ConfigMap", v.ConfigMap.Name).Data, v.ConfigMap)
	case v.Secret != nil:
		return k.project(k.secrets[v.Secret.SecretName], v.Secret)
	case v.PersistentVolumeClaim != nil:
		folder := filepath.Join(k.claims, k.find("PersistentVolumeClaim", v.PersistentVolumeClaim.ClaimName).Metadata.Name)
		must(0, os.MkdirAll(folder, 0o700))
		return folder
	}
	return k.t.TempDir()
}

// project lays a volume out as Kubernetes does: the files are in a hidden folder, and symbolic links lead there.
func (k *kubelet) project(data map[string]string, source *projection) string {
	files := data
	if len(source.Items) > 0 {
		files = map[string]string{}
		for _, item := range source.Items {
			files[item.Path] = k.valueOf(data, item.Key)
		}
	}
	if len(files) == 0 {
		k.t.Fatalf("there is nothing to mount for %+v", source)
	}
	folder := k.t.TempDir()
	tops := map[string]bool{}
	for path, text := range files {
		writeFile(filepath.Join(folder, "..version", path), text)
		top, _, _ := strings.Cut(path, "/")
		tops[top] = true
	}
	must(0, os.Symlink("..version", filepath.Join(folder, "..data")))
	for top := range tops {
		must(0, os.Symlink("..data/"+top, filepath.Join(folder, top)))
	}
	return folder
}

func (k *kubelet) valueOf(data map[string]string, key string) string {
	value, found := data[key]
	if !found {
		k.t.Fatalf("a pod needs the key %s, which its Secret or ConfigMap lacks", key)
	}
	return value
}
