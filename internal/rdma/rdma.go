// Package rdma lists the ports of this host's InfiniBand and RoCE adapters.
package rdma

import (
	"io/fs"
	"path"
	"strings"
)

// A Port is one port of an adapter.
type Port struct {
	Name  string // as in UCX_NET_DEVICES: mlx5_0:1
	State string // such as ACTIVE or DOWN; empty if the kernel does not say
	Rate  string // such as 200 Gb/sec (4X HDR); likewise
}

// Active reports whether the port can carry data.
func (p Port) Active() bool { return strings.HasPrefix(p.State, "ACTIVE") }

// Ports returns the ports that sys, the file system at /sys, shows.
func Ports(sys fs.FS) (ports []Port) {
	folders, _ := fs.Glob(sys, "class/infiniband/*/ports/*") // the pattern is valid
	for _, folder := range folders {
		read := func(name string) string {
			text, _ := fs.ReadFile(sys, path.Join(folder, name))
			return strings.TrimSpace(string(text))
		}
		adapter := path.Base(path.Dir(path.Dir(folder)))
		_, state, _ := strings.Cut(read("state"), " ") // "4: ACTIVE"
		ports = append(ports, Port{Name: adapter + ":" + path.Base(folder), State: state, Rate: read("rate")})
	}
	return ports
}
