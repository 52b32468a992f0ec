package launch

import (
	"cmp"
	"fmt"
	"net"
	"net/netip"
	"path/filepath"
	"strconv"

	"github.com/shufflebench/shufflebench/internal/exit"
)

// torchrunMark is set by torchrun alone. RANK and WORLD_SIZE are not: pods and
// shells have them for other programs.
const torchrunMark = "TORCHELASTIC_RUN_ID"

// MASTER_PORT is taken: torchrun's agent serves its store there. So, often, is
// the next port, by another torchrun or an outgoing connection. The coordinator
// takes one of a range below those that Linux hands out, which is never
// MASTER_PORT itself since the start is no multiple of the length.
const (
	firstTorchrunPort = 20000
	torchrunPorts     = 9000
)

// torchrun is what that launcher adds to a rank and a size.
type torchrun struct {
	masterAddress, masterPort string
	errorFile                 string // FOLDER/LOCAL_RANK/error.json, where FOLDER is private to this launch
}

func (l *Launcher) readTorchrun(getenv func(string) string) {
	l.torchrun = &torchrun{getenv("MASTER_ADDR"), getenv("MASTER_PORT"), getenv("TORCHELASTIC_ERROR_FILE")}
	l.Job = getenv(torchrunMark) + ":" + l.torchrun.masterPort
	l.words = []string{l.Name, "--nproc-per-node", cmp.Or(getenv("LOCAL_WORLD_SIZE"), "1"), "--no-python"}
	if !l.OneHost {
		l.words = append(l.words, "--nnodes", cmp.Or(getenv("GROUP_WORLD_SIZE"), strconv.Itoa(l.Size)))
	}
}

// MeetUnder sets where the ranks find their coordinator, if the launcher gives
// the means: torchrun does. It reports whether it did.
func (c *Cluster) MeetUnder(l Launcher) (bool, error) {
	t := l.torchrun
	if t == nil || l.Size == 1 {
		return false, nil
	}
	if l.OneHost && filepath.IsAbs(t.errorFile) {
		c.ServerFile = filepath.Join(filepath.Dir(filepath.Dir(t.errorFile)), "shufflebench.json")
		return true, nil
	}
	master, err := strconv.ParseUint(t.masterPort, 10, 16)
	if err != nil || t.masterAddress == "" {
		return false, exit.Errorf(exit.BadInput,
			"torchrun's MASTER_ADDR=%s and MASTER_PORT=%s are not an address; give --server-file or --server-address",
			t.masterAddress, t.masterPort)
	}
	host, port := splitAddress(c.Listen)
	port = cmp.Or(port, fmt.Sprint(firstTorchrunPort+master%torchrunPorts))
	dialed, _ := splitAddress(t.masterAddress)
	c.Addresses = []string{net.JoinHostPort(dialed, port)}
	// Like torchrun's store it listens everywhere, since MASTER_ADDR need not be on --interface.
	if ip, _ := netip.ParseAddr(dialed); host == "" && !l.OneHost && !ip.IsLoopback() && dialed != "localhost" {
		c.Listen = net.JoinHostPort("0.0.0.0", port)
	}
	return true, nil
}
