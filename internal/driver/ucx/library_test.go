package ucx

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"unsafe"

	"github.com/ebitengine/purego"
	"golang.org/x/sys/unix"

	"github.com/shufflebench/shufflebench/internal/driver/native"
	"github.com/shufflebench/shufflebench/internal/driver/slab"
)

func newWorker(t *testing.T, config Config) *Worker {
	t.Helper()
	_, err := Version()
	need(t, "UCX", err)
	config.NetDevices = "lo"
	w, err := NewWorker(config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(w.Close)
	return w
}

// processState describes what UCX would change if it were let: the signal
// handlers, the first bytes of munmap, and the environment.
func processState(t *testing.T) string {
	var actions [32][4]uintptr
	for signal := uintptr(1); signal < uintptr(len(actions)); signal++ {
		_, _, errno := unix.RawSyscall6(unix.SYS_RT_SIGACTION, signal, 0,
			uintptr(unsafe.Pointer(&actions[signal])), 8, 0, 0)
		if errno != 0 {
			t.Fatal(errno)
		}
	}
	var munmap native.Function
	libc, err := native.Open("libc.so.6")
	if err == nil {
		err = libc.Bind(map[string]*native.Function{"munmap": &munmap})
	}
	if err != nil {
		t.Fatal(err)
	}
	environment := slices.DeleteFunc(os.Environ(), func(v string) bool { return !strings.HasPrefix(v, "UCX_") })
	return fmt.Sprintf("%x\n%x\n%q", actions, *(*[16]byte)(native.Pointer(munmap.Address)), environment)
}

func TestLoadingLeavesTheGoRuntimeAlone(t *testing.T) {
	const fresh = "TEST_IN_FRESH_PROCESS"
	if os.Getenv(fresh) == "" {
		_, err := Version()
		need(t, "UCX", err)
		child := exec.CommandContext(t.Context(), "/proc/self/exe", "-test.run=^"+t.Name()+"$")
		child.Env = append(os.Environ(), fresh+"=1")
		if output, err := child.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, output)
		}
		return
	}
	before := processState(t)
	newWorker(t, Config{})
	if after := processState(t); after != before {
		t.Errorf("before:\n%s\nafter:\n%s", before, after)
	}
	defer func() {
		if recover() == nil {
			t.Error("no panic from a nil pointer")
		}
	}()
	var nowhere *Worker
	nowhere.Supports(Host)
}

// A registration cache subscribes to UCM's events in the same way as this test.
func TestFreeingASlabTellsTheRegistrationCaches(t *testing.T) {
	newWorker(t, Config{})
	var subscribe, unsubscribe native.Function
	library, err := native.Open("libucp.so.0")
	if err == nil {
		err = library.Bind(map[string]*native.Function{
			"ucm_set_event_handler": &subscribe, "ucm_unset_event_handler": &unsubscribe,
		})
	}
	if err != nil {
		t.Fatal(err)
	}
	var unmapped [][2]uintptr
	handler := purego.NewCallback(func(_, event, _ uintptr) {
		unmapped = append(unmapped, *(*[2]uintptr)(native.Pointer(event)))
	})
	if err := call(subscribe, eventUnmapped|eventDeviceFree, 1000, handler, 0); err != nil {
		t.Fatal(err)
	}
	defer unsubscribe.Call(eventUnmapped|eventDeviceFree, handler, 0)
	s, err := slab.New(slab.Host, nil, 12345, true)
	if err != nil {
		t.Fatal(err)
	}
	if err := s.Free(); err != nil || !slices.Equal(unmapped, [][2]uintptr{{s.Address(), 12345}}) {
		t.Errorf("UCX heard of %x, want the slab at %x; %v", unmapped, s.Address(), err)
	}
}

func TestMissingLibraryIsOneLineThatSaysWhatToInstall(t *testing.T) {
	text := fmt.Sprint(loadFrom("libucp-absent.so.0"))
	if strings.Contains(text, "\n") || !strings.Contains(text, "libucx0") {
		t.Errorf("got %q", text)
	}
}

func TestLanesAreReadFromPrintedInfo(t *testing.T) {
	const info = `#
# UCP endpoint
#                 lane[0]:  2:posix/memory.0 md[2]          -> md[2]/posix/sysdev[255] am am_bw#0
#                 lane[1]: 11:rc_mlx5/mlx5_0:1.0 md[4]      -> md[4]/ib/sysdev[255] rma_bw#0
#                 lane[2]: 11:rc_mlx5/mlx5_0:1.1 md[4]      -> md[4]/ib/sysdev[255] rma_bw#1
#                 lane[3]:  1:tcp/eth0.100.0 md[1]          -> md[1]/tcp/sysdev[255] rma_bw#2
`
	if got := parseLanes(info); !slices.Equal(got, []string{"posix/memory", "rc_mlx5/mlx5_0:1", "tcp/eth0.100"}) {
		t.Errorf("got %q", got)
	}
}
