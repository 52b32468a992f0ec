package doctor

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/shufflebench/shufflebench/internal/cuda"
	"github.com/shufflebench/shufflebench/internal/launch"
	"github.com/shufflebench/shufflebench/shuffle/group"
	"github.com/shufflebench/shufflebench/shuffle/transport"
)

// A trial is one transport with one kind of buffer. It is the workers' spec.
type trial struct {
	Transport string
	OnGPU     bool
	GPUs      int // visible; rank r takes GPU r modulo this

	skipped string // why it cannot be run here
}

func trials() []trial {
	gpus, _ := cuda.Devices()
	var all []trial
	for _, name := range []string{transport.IPC, transport.TCP, transport.UCX, transport.NCCL} {
		t := trial{Transport: name, GPUs: len(gpus)}
		if name == transport.UCX && examineUCX().verdict == absent || name == transport.NCCL && examineNCCL().verdict == absent {
			t.skipped = "the library is not installed"
		}
		if name != transport.NCCL {
			all = append(all, t)
		}
		if t.OnGPU = true; t.GPUs == 0 {
			t.skipped = "there is no GPU"
		} else if name == transport.UCX && examineUCX().verdict == warning {
			t.skipped = "this UCX has no CUDA module"
		}
		if t.GPUs > 0 || name == transport.NCCL {
			all = append(all, t)
		}
	}
	return all
}

// posesAsTwoHosts reports whether NCCL must be told that the ranks are on
// different hosts, since it refuses two on one GPU.
func (t trial) posesAsTwoHosts() bool { return t.Transport == transport.NCCL && t.GPUs == 1 }

func (t trial) run(ctx context.Context, timeout time.Duration) finding {
	subject := t.Transport + ", host"
	if t.OnGPU {
		subject = t.Transport + ", GPU"
	}
	if t.skipped != "" {
		return finding{absent, subject, "not tried: " + t.skipped, ""}
	}
	var route string
	var printed bytes.Buffer
	spec, _ := json.Marshal(t) // plain data always encodes
	err := launch.Run(ctx, launch.Job{
		Workers: 2, Spec: spec, Timeout: timeout, Stderr: &printed,
		Receive: func(_ group.Rank, message []byte) { route = string(message) },
	})
	if err != nil {
		return finding{failed, subject, err.Error() + "\n" + firstLines(printed.String(), 4), t.cure(os.Environ())}
	}
	if t.posesAsTwoHosts() {
		route += "\nthe ranks posed as two hosts; a real run needs a GPU for each rank"
	}
	return finding{fine, subject, "verified both ways over " + route, ""}
}

func firstLines(text string, n int) string {
	lines := strings.SplitN(text, "\n", n+1)
	return strings.Join(lines[:min(n, len(lines))], "\n")
}

// cure names what to change when the trial fails. A library that is installed
// fails most often because of one of its own variables.
func (t trial) cure(environment []string) string {
	var settings []string
	for _, entry := range environment {
		if strings.HasPrefix(entry, strings.ToUpper(t.Transport)+"_") && (t.Transport == transport.UCX || t.Transport == transport.NCCL) {
			settings = append(settings, entry)
		}
	}
	var cure string
	switch t.Transport {
	case transport.IPC:
		cure = "allow memfd_create and Unix sockets in the seccomp profile, or use --transport tcp"
		if t.OnGPU {
			cure = "set `nvidia-smi -c DEFAULT` and start a container with --ipc=host, or use --transport tcp"
		}
	case transport.TCP:
		cure = "bring loopback up with `ip link set lo up`, and let the firewall pass it"
		if t.OnGPU {
			cure = "set `nvidia-smi -c DEFAULT`, and check there that the GPU has 1 GiB free"
		}
	case transport.UCX:
		cure = "set UCX_TLS=tcp,sm and UCX_NET_DEVICES to one of `ucx_info -d`; UCX_LOG_LEVEL=info says more"
		if t.OnGPU {
			cure = "keep cuda_copy and cuda_ipc in UCX_TLS, and put the libcudart that UCX was built with on LD_LIBRARY_PATH"
		}
	case transport.NCCL:
		cure = "set NCCL_SOCKET_IFNAME to an interface that is up, then try NCCL_P2P_DISABLE=1; NCCL_DEBUG=INFO says more"
	}
	if len(settings) > 0 {
		return fmt.Sprintf("check or unset %s; then %s", strings.Join(settings, ", "), cure)
	}
	return cure
}
