package transport

import (
	"net"
	"os"
	"path/filepath"
	"strings"
)

// defaultNetDevices returns UCX's network devices when the user names none:
// the interface that has this rank's address and, unless the job is a local
// run, every active RDMA port. Left to itself UCX also takes docker0, whose
// address leads every host back to itself.
func (s *setup) defaultNetDevices() string {
	if s.allOnLoopback() {
		return "lo"
	}
	own := s.ownInterface()
	if own == "" {
		return ""
	}
	devices := []string{own}
	ports, _ := filepath.Glob("/sys/class/infiniband/*/ports/*")
	for _, port := range ports {
		if state, _ := os.ReadFile(filepath.Join(port, "state")); strings.Contains(string(state), "ACTIVE") {
			devices = append(devices, filepath.Base(filepath.Dir(filepath.Dir(port)))+":"+filepath.Base(port))
		}
	}
	return strings.Join(devices, ",")
}

// ownInterface names the interface that has this rank's address, if one does.
func (s *setup) ownInterface() string {
	own := net.ParseIP(s.group.Member(s.group.Rank()).Address)
	interfaces, _ := net.Interfaces()
	for _, candidate := range interfaces {
		addresses, _ := candidate.Addrs()
		for _, address := range addresses {
			if network, ok := address.(*net.IPNet); ok && network.IP.Equal(own) {
				return candidate.Name
			}
		}
	}
	return ""
}
