package transport

import (
	"net"
	"os"
	"strings"

	"github.com/shufflebench/shufflebench/internal/rdma"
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
	for _, port := range rdma.Ports(os.DirFS("/sys")) {
		if port.Active() {
			devices = append(devices, port.Name)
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
