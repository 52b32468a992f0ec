//go:build long

package clustertest

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

// programs is the folder of the built commands.
var programs string

func TestMain(m *testing.M) {
	os.Exit(buildAndRun(m))
}

func buildAndRun(m *testing.M) int {
	var err error
	if programs, err = os.MkdirTemp("", "clustertest"); err == nil {
		defer os.RemoveAll(programs)
		build := exec.Command("go", "build", "-o", programs, "../../cmd/...")
		build.Stderr = os.Stderr
		err = errors.Join(build.Run(), os.Chmod(programs, 0o755))
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "building the commands:", err)
		return 1
	}
	return m.Run()
}

// A lab is hosts node0, node1 and so on, joined by a switch, with no way out.
// They share a folder, as the nodes of a cluster do.
type lab struct {
	t      testing.TB
	hosts  []*host
	hub    *host
	folder string // every command's working directory
	setup  string // for keys and configuration
}

// A host has its own network, name, processes, /run and a /dev/shm of 64 MiB.
// Its interfaces are lo; docker0, whose address is the same on every host; and
// beth3, which leads to the switch. Everything on it dies with the test.
type host struct {
	lab           *lab
	name, address string
	init          int // the ID, outside the host, of its first process
}

func newLab(t testing.TB, hosts int, needs ...string) *lab {
	t.Helper()
	if os.Geteuid() != 0 {
		t.Skip("making namespaces needs root")
	}
	for _, program := range append(needs, "ip", "nsenter") {
		if _, err := exec.LookPath(program); err != nil {
			t.Skipf("%v; ci/install/clusters.sh installs it", err)
		}
	}
	l := &lab{t: t, folder: filepath.Join(t.TempDir(), "shared folder's name"), setup: t.TempDir()}
	if err := os.Mkdir(l.folder, 0o755); err != nil {
		t.Fatal(err)
	}
	names := "127.0.0.1 localhost\n"
	for i := range hosts {
		names += fmt.Sprintf("10.77.0.%d node%d\n", i+1, i)
	}
	l.configure("hosts", names)
	l.hub = l.boot("hub")
	l.hub.shell("ip link add switch up type bridge")
	for i := range hosts {
		h := l.boot(fmt.Sprint("node", i))
		h.address = fmt.Sprint("10.77.0.", i+1)
		h.shell("ip link add docker0 up type bridge && ip address add 172.17.0.1/16 dev docker0")
		if output, err := exec.Command("ip", "link", "add", h.name, "netns", strconv.Itoa(l.hub.init),
			"type", "veth", "peer", "name", "beth3", "netns", strconv.Itoa(h.init)).CombinedOutput(); err != nil {
			t.Fatalf("wiring %s: %v: %s", h.name, err, output)
		}
		h.plug()
		h.shell("ip address add " + h.address + "/24 dev beth3 && ip link set beth3 up")
		l.hosts = append(l.hosts, h)
	}
	// The kernel may take a second to call a link running, and UCX uses no other.
	for _, h := range l.hosts {
		l.await(h.name+"'s link is up", func() bool {
			state, _ := os.ReadFile(fmt.Sprintf("/proc/%d/root/sys/class/net/beth3/operstate", h.init))
			return string(state) == "up\n"
		})
	}
	return l
}

// configure writes a file of the lab's setup, and returns its path.
func (l *lab) configure(name, content string) string {
	l.t.Helper()
	path := filepath.Join(l.setup, name)
	if err := os.WriteFile(path, []byte(content), 0o700); err != nil {
		l.t.Fatal(err)
	}
	return path
}

const bootScript = `set -e
mount --make-rprivate /
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t tmpfs -o size=64m tmpfs /dev/shm
mount --bind "$2" /etc/hosts
mount -t tmpfs -o mode=755 tmpfs /run
hostname "$1"
ip link set lo up
echo up
read -r end || true`

func (l *lab) boot(name string) *host {
	l.t.Helper()
	// bash reaps orphans while it reads, and ends when this process does.
	command := exec.Command("bash", "-c", bootScript, "boot", name, filepath.Join(l.setup, "hosts"))
	command.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags: syscall.CLONE_NEWNET | syscall.CLONE_NEWUTS | syscall.CLONE_NEWNS | syscall.CLONE_NEWIPC | syscall.CLONE_NEWPID,
	}
	command.Stderr = os.Stderr
	power, inErr := command.StdinPipe()
	console, outErr := command.StdoutPipe()
	if err := errors.Join(inErr, outErr, command.Start()); errors.Is(err, syscall.EPERM) {
		l.t.Skipf("cannot make namespaces: %v", err)
	} else if err != nil {
		l.t.Fatal(err)
	}
	l.t.Cleanup(func() {
		power.Close()
		_ = command.Wait()
	})
	if !bufio.NewScanner(console).Scan() {
		l.t.Fatalf("%s did not boot", name)
	}
	return &host{lab: l, name: name, init: command.Process.Pid}
}

func (h *host) plug() { h.lab.hub.shell("ip link set " + h.name + " master switch up") }

// cut makes the switch drop the host's packets, with no sign to the host.
func (h *host) cut() { h.lab.hub.shell("ip link set " + h.name + " nomaster") }

// environment is all that a command on a host inherits.
func (l *lab) environment() []string {
	return []string{
		"PATH=" + l.setup + ":" + programs + ":" + os.Getenv("PATH"), "HOME=" + l.setup, "TMPDIR=/run",
		"OMPI_ALLOW_RUN_AS_ROOT=1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1", "SLURM_CONF=" + filepath.Join(l.setup, "slurm.conf"),
		"CUDA_VISIBLE_DEVICES=",
	}
}

// command prepares words to run on the host. Leading NAME=value words set its
// environment, and are not part of the program's command line.
func (h *host) command(ctx context.Context, words ...string) *exec.Cmd {
	settings := slices.IndexFunc(words, func(word string) bool { return !strings.Contains(word, "=") })
	command := exec.CommandContext(ctx, "nsenter", slices.Concat(
		[]string{"--target", strconv.Itoa(h.init), "--net", "--uts", "--mount", "--ipc", "--pid", "env", "--chdir", h.lab.folder}, words[settings:])...)
	command.Env = append(h.lab.environment(), words[:settings]...)
	command.WaitDelay = time.Second
	return command
}

func (h *host) shell(script string) string {
	h.lab.t.Helper()
	output, err := h.command(context.Background(), "bash", "-ec", script).CombinedOutput()
	if err != nil {
		h.lab.t.Fatalf("%s on %s: %v\n%s", script, h.name, err, output)
	}
	return string(output)
}

// processes returns the IDs, outside the host, of its processes that run one
// of the built commands and have mark in their environment.
func (h *host) processes(mark string) []int {
	own, _ := os.Readlink(fmt.Sprintf("/proc/%d/ns/net", h.init))
	var found []int
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		folder := filepath.Join("/proc", entry.Name())
		if program, _ := os.Readlink(folder + "/exe"); filepath.Dir(program) != programs {
			continue
		}
		network, _ := os.Readlink(folder + "/ns/net")
		environment, _ := os.ReadFile(folder + "/environ")
		if pid, err := strconv.Atoi(entry.Name()); err == nil && network == own && strings.Contains(string(environment), mark) {
			found = append(found, pid)
		}
	}
	return found
}

// worker waits for the process of a rank.
func (h *host) worker(rank int) (pid int) {
	h.lab.t.Helper()
	h.lab.await(fmt.Sprintf("rank %d runs on %s", rank, h.name), func() bool {
		for _, pid = range h.processes(fmt.Sprintf(`"Rank":%d,`, rank)) {
			return true
		}
		return false
	})
	return pid
}

func (l *lab) await(what string, holds func() bool) {
	l.t.Helper()
	for deadline := time.Now().Add(hangLimit); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			l.t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// wantNothingLeft checks for processes, files and shared memory.
func (l *lab) wantNothingLeft() {
	l.t.Helper()
	for _, h := range l.hosts {
		for deadline := time.Now().Add(10 * time.Second); len(h.processes("")) > 0; time.Sleep(10 * time.Millisecond) {
			if time.Now().After(deadline) {
				l.t.Fatalf("processes are left on %s:\n%s", h.name, h.shell(`cat /proc/[0-9]*/cmdline | tr '\0' ' '`))
			}
		}
		if left := h.shell("ls -A . /dev/shm | grep -v ':$' || true; tail -n +2 /proc/sysvipc/shm"); strings.TrimSpace(left) != "" {
			l.t.Errorf("left behind on %s: %s", h.name, left)
		}
	}
}
