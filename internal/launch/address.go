package launch

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/netip"
	"os"
	"slices"
	"strings"

	"github.com/shufflebench/shufflebench/internal/exit"
)

const loopback = "127.0.0.1"

// An Interface is a network interface that is up, with one of its addresses.
type Interface struct {
	Name    string
	Address netip.Addr
}

// String returns "eth0 (10.0.0.7)".
func (i Interface) String() string { return fmt.Sprintf("%s (%s)", i.Name, i.Address) }

// Interfaces returns this host's usable interfaces, those most likely to reach
// other hosts first.
func Interfaces() []Interface {
	var found []Interface
	all, _ := net.Interfaces() // with none, a job still runs on loopback
	for _, candidate := range all {
		addresses, _ := candidate.Addrs()
		for _, address := range addresses {
			prefix, err := netip.ParsePrefix(address.String())
			ip := prefix.Addr()
			if err == nil && candidate.Flags&net.FlagUp != 0 && (ip.IsGlobalUnicast() || ip.IsLoopback()) {
				found = append(found, Interface{candidate.Name, ip})
			}
		}
	}
	routes, _ := os.ReadFile("/proc/net/route")
	sortInterfaces(found, string(routes))
	return found
}

// bridges begin the names of interfaces that lead to a host's own containers
// and virtual machines. Their addresses are often the same on every host.
var bridges = []string{"docker", "br-", "virbr", "lxcbr", "lxdbr", "podman", "cni", "flannel"}

func sortInterfaces(interfaces []Interface, routes string) {
	distance := func(i Interface) int {
		switch {
		case i.Address.IsLoopback():
			return 3
		case strings.Contains(routes, "\n"+i.Name+"\t00000000\t"): // has the default route
			return 0
		case slices.ContainsFunc(bridges, func(prefix string) bool { return strings.HasPrefix(i.Name, prefix) }):
			return 2
		}
		return 1
	}
	slices.SortStableFunc(interfaces, func(a, b Interface) int {
		return cmp.Or(distance(a)-distance(b), a.Address.BitLen()-b.Address.BitLen())
	})
}

// candidates returns the addresses to publish for a listener on all interfaces.
func candidates(interfaces []Interface) []string {
	var addresses []string
	for _, i := range interfaces {
		if !i.Address.IsLoopback() {
			addresses = append(addresses, i.Address.String())
		}
	}
	if len(addresses) == 0 {
		return []string{loopback}
	}
	return addresses
}

// ownAddress returns the address of this host that the user chose, by host
// name or by interface, or "" for no choice.
func ownAddress(ctx context.Context, host, interfaceName string) (string, error) {
	if host == "" && interfaceName == "" {
		return "", nil
	}
	interfaces := Interfaces()
	if host == "" {
		if i := slices.IndexFunc(interfaces, func(i Interface) bool { return i.Name == interfaceName }); i >= 0 {
			return interfaces[i].Address.String(), nil
		}
		return "", notHere(interfaces, "--interface %s names no interface that is up and has an address", interfaceName)
	}
	addresses, err := net.DefaultResolver.LookupNetIP(ctx, "ip", host)
	if err != nil {
		return "", notHere(interfaces, "%q is no address", host)
	}
	slices.SortStableFunc(addresses, func(a, b netip.Addr) int { return a.Unmap().BitLen() - b.Unmap().BitLen() })
	for _, address := range addresses {
		address = address.Unmap()
		if address.IsLoopback() ||
			slices.ContainsFunc(interfaces, func(i Interface) bool { return i.Address == address }) {
			return address.String(), nil
		}
	}
	return "", notHere(interfaces, "%s is not an address", host)
}

func notHere(interfaces []Interface, format, subject string) error {
	choices := make([]string, len(interfaces))
	for i, choice := range interfaces {
		choices[i] = choice.String()
	}
	host, _ := os.Hostname()
	return exit.Errorf(exit.BadInput, format+" on %s; the choices are %s", subject, host, strings.Join(choices, ", "))
}

// splitAddress takes a host, with or without a port.
func splitAddress(address string) (host, port string) {
	if host, port, err := net.SplitHostPort(address); err == nil {
		return host, port
	}
	return strings.Trim(address, "[]"), ""
}

// listenAddress returns where the coordinator of a cluster listens. With
// nothing to go by, that is every interface, and a free port.
func (c Cluster) listenAddress(ctx context.Context) (string, error) {
	host, port := splitAddress(c.Listen)
	if len(c.Addresses) > 0 {
		dialed, dialedPort := splitAddress(c.Addresses[0])
		port = cmp.Or(port, dialedPort)
		// A host's own name often means loopback to itself and its real
		// address to others, so a name does not say where to listen.
		_, err := netip.ParseAddr(dialed)
		if host == "" && c.Interface == "" && (err == nil || dialed == "localhost" || c.Launcher.OneHost) {
			host = dialed
		}
	}
	if ip, err := netip.ParseAddr(host); err != nil || !ip.IsUnspecified() {
		if host, err = ownAddress(ctx, host, c.Interface); err != nil {
			return "", err
		}
	}
	if host == "" && c.Launcher.OneHost {
		host = loopback
	}
	return net.JoinHostPort(host, cmp.Or(port, "0")), nil
}
