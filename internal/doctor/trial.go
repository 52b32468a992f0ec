package doctor

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/shufflebench/shufflebench/internal/driver/cuda"
	"github.com/shufflebench/shufflebench/internal/launch"
	"github.com/shufflebench/shufflebench/internal/steering"
	"github.com/shufflebench/shufflebench/shuffle/group"
	"github.com/shufflebench/shufflebench/shuffle/transport"
)

// A trial is one job. It is the workers' spec.
type trial struct {
	// Transport carries bytes between every two workers. With none, each runs a kernel.
	Transport string
	Workers   int
	// GPUs is empty for host buffers. Rank r takes GPU r modulo their number.
	GPUs []cuda.Info

	subject string
	skipped string // why it cannot be run here
}

// trials lists each transport with each kind of buffer, given the GPUs that work.
func trials(gpus []cuda.Info) (all []trial) {
	gpus = gpus[:min(len(gpus), 2)]
	ucx, nccl := examineUCX().status, examineNCCL().status
	for _, name := range []string{transport.IPC, transport.TCP, transport.UCX, transport.NCCL} {
		t := trial{Transport: name, Workers: 2, subject: name + ", host"}
		if name == transport.UCX && ucx == absent || name == transport.NCCL && nccl == absent {
			t.skipped = "the library is not installed"
		}
		if name != transport.NCCL {
			all = append(all, t)
		}
		t.GPUs, t.subject = gpus, name+", GPU"
		switch {
		case len(gpus) == 0:
			t.skipped = "there is no GPU to use"
		case t.skipped != "":
		case len(gpus) == 1 && gpus[0].Exclusive:
			t.skipped = "the only GPU is in exclusive mode, and admits one process"
		case name == transport.UCX && ucx == warning:
			t.skipped = "this UCX has no CUDA module"
		case name == transport.NCCL && len(gpus) == 2 && gpus[0].PCIBusID == gpus[1].PCIBusID:
			t.skipped = "NCCL takes two MIG instances of a card for one GPU"
		}
		if len(gpus) > 0 || name == transport.NCCL {
			all = append(all, t)
		}
	}
	return all
}

// posesAsTwoHosts reports whether NCCL must be told that the ranks are on
// different hosts, since it refuses two on one GPU.
func (t trial) posesAsTwoHosts() bool { return t.Transport == transport.NCCL && len(t.GPUs) == 1 }

// An examiner runs trials.
type examiner struct {
	timeout    time.Duration
	overloaded bool
}

// launch runs a trial, and returns each rank's path to each rank.
func (e examiner) launch(ctx context.Context, t trial) ([][]transport.Path, error) {
	paths := make([][]transport.Path, t.Workers)
	var printed bytes.Buffer
	var decodeErr error
	spec, _ := json.Marshal(t) // plain data always encodes
	err := launch.Run(ctx, launch.Job{
		Workers: t.Workers, Spec: spec, Timeout: e.timeout, Stderr: &printed,
		Receive: func(from group.Rank, message []byte) {
			decodeErr = cmp.Or(decodeErr, json.Unmarshal(message, &paths[from]))
		},
	})
	if err != nil {
		return nil, fmt.Errorf("%w\n%s", err, firstLines(printed.String(), 4))
	}
	return paths, decodeErr
}

// fix adds the host's load to the usual fix of a failed trial, which may only have run out of time.
func (e examiner) fix(usual string) string {
	if e.overloaded {
		return usual + "; if time ran out, give this overloaded host a longer --timeout"
	}
	return usual
}

func (e examiner) examineTransport(ctx context.Context, t trial) finding {
	if t.skipped != "" {
		return finding{status: absent, subject: t.subject, detail: "not tried: " + t.skipped}
	}
	paths, err := e.launch(ctx, t)
	if err != nil {
		return finding{status: failed, subject: t.subject, detail: err.Error(), fix: e.fix(t.fix())}
	}
	path := paths[0][1]
	route := string(path.Medium)
	if path.Inferred {
		route += ", inferred"
	}
	if path.Detail != "" {
		route += " (" + path.Detail + ")"
	}
	if t.posesAsTwoHosts() {
		route += "\nthe ranks posed as two hosts; a real run needs a GPU for each rank"
	}
	return finding{status: fine, subject: t.subject, detail: "verified both ways over " + route}
}

func firstLines(text string, n int) string {
	lines := strings.SplitN(text, "\n", n+1)
	return strings.Join(lines[:min(n, len(lines))], "\n")
}

// fix names what to change when the trial fails. A library that is installed
// fails most often because of one of its own variables.
func (t trial) fix() string {
	var settings []string
	if t.Transport == transport.UCX || t.Transport == transport.NCCL {
		settings = slices.DeleteFunc(steering.Assignments(steering.Current()), func(entry string) bool {
			return !strings.HasPrefix(entry, strings.ToUpper(t.Transport)+"_")
		})
	}
	var fix string
	onGPU := len(t.GPUs) > 0
	switch t.Transport {
	case transport.IPC:
		fix = "allow memfd_create and Unix sockets in the seccomp profile, or use --transport tcp"
		if onGPU {
			fix = "check that the GPU has 1 GiB free and start a container with --ipc=host, or use --transport tcp"
		}
	case transport.TCP:
		fix = "bring loopback up with `ip link set lo up`, and let the firewall pass it"
		if onGPU {
			fix = "check with nvidia-smi that the GPU has 1 GiB free"
		}
	case transport.UCX:
		fix = "set UCX_TLS=tcp,sm and UCX_NET_DEVICES to one of `ucx_info -d`; UCX_LOG_LEVEL=info says more"
		if onGPU {
			fix = "keep cuda_copy and cuda_ipc in UCX_TLS, " +
				"and put the libcudart that UCX was built with on LD_LIBRARY_PATH"
		}
	case transport.NCCL:
		fix = "set NCCL_SOCKET_IFNAME to an interface that is up, then try NCCL_P2P_DISABLE=1; " +
			"NCCL_DEBUG=INFO says more"
	}
	if len(settings) > 0 {
		return fmt.Sprintf("check or unset %s; then %s", strings.Join(settings, ", "), fix)
	}
	return fix
}
