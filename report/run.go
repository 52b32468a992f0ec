// Package report holds shufflebench's result files and everything computed
// from them: statistics, comparisons, printed reports, plots and exports.
//
// A result file stores raw samples in bytes and nanoseconds, never a
// statistic, so any figure can be recomputed on a machine with no GPU.
package report

import (
	"encoding/json"
	"time"

	"github.com/shufflebench/shufflebench/internal/benchmarks"
)

// The values of [Run.Benchmark].
const (
	Merge    = "merge"
	SendRecv = "sendrecv"
)

// A Run is one launch of one case. A sweep over message sizes gives one Run
// for each size. Every slice of nanoseconds in a Run holds one sample for each
// timed iteration, in order; byte and row counts are those of one iteration.
type Run struct {
	// Benchmark is Merge or SendRecv.
	Benchmark string `json:"benchmark"`
	// Case is the name that a suite gave the case; empty outside a suite.
	Case string `json:"case,omitempty"`
	// Label is the user's name for the build or setting that ran, as in "UCX 1.22".
	Label string `json:"label,omitempty"`
	// Type says where the data lived: "cpu" or "gpu".
	Type string `json:"type"`
	// Transport is what really carried the bytes, never "auto" where any
	// moved. Several are sorted and joined by "+", as in "ipc+tcp".
	Transport string `json:"transport"`
	// Workers is the number of ranks.
	Workers int `json:"workers"`
	// Params holds the other settings that define the workload, by long flag
	// name without dashes in front, defaults included. Runs are of the same
	// case only when these agree, so iteration counts, addresses and output
	// paths stay out.
	Params map[string]string `json:"params,omitempty"`
	// Verified says that the answer was checked and right. A run that is not
	// verified is shown as failed, with no figures.
	Verified bool `json:"verified"`
	// Error says why the launch failed; empty when it did not.
	Error string `json:"error,omitempty"`
	// ExitStatus is the status with which a failed launch ended.
	ExitStatus int `json:"exit_status,omitempty"`

	// Rows is the number of rows in a merge's result, or that all ranks
	// received when it stopped after the exchange.
	Rows int64 `json:"rows"`
	// InputBytes is the decoded size of a merge's input on all ranks: two tables,
	// or one if it only shuffles one.
	InputBytes int64 `json:"input_bytes,omitempty"`

	// Bytes is the size of one send/recv message, all its buffers together. Where
	// Params has "traffic" the sizes differ: it is their mean, rounded down, and Links holds each.
	Bytes int64 `json:"bytes"`
	// Pattern is "pingpong" (also when empty), "stream", "bidirectional",
	// "alltoall" or "matrix".
	Pattern string `json:"pattern,omitempty"`
	// Messages is how many messages, over all ranks and directions, one
	// sample of WallNS covers. Zero means 2: one round trip.
	Messages int64 `json:"messages,omitempty"`

	// WallNS is each iteration's time, the largest over the ranks. Ping-pong
	// stores whole round trips. A matrix stores the sum over its links, and
	// each link its own samples.
	WallNS []int64 `json:"wall_ns"`
	// Warmups is the number of untimed iterations before the first sample.
	Warmups int `json:"warmups,omitempty"`
	// Phases splits a merge's iterations, in the order of the work.
	Phases []Phase `json:"phases,omitempty"`
	// Timeline is what each rank did in the median iteration of a merge. It is nil for
	// send/recv, for another engine, and in results from before it was kept.
	Timeline *Timeline `json:"timeline,omitempty"`
	// Ranks describes the workers, in rank order.
	Ranks []Rank `json:"ranks,omitempty"`
	// Links describes the ordered pairs of different ranks.
	Links []Link `json:"links,omitempty"`
	// Ceilings holds plain copies timed in the same launch.
	Ceilings []Ceiling `json:"ceilings,omitempty"`
	// InputCopy is a plain copy of a merge's input, by every rank at once and within its own memory.
	// It is nil with one worker, whose first ceiling is that copy, and in results from before it was kept.
	InputCopy *Ceiling `json:"input_copy,omitempty"`
	// Engine is nil unless another engine than ours did the merge. Such a run has no
	// transport, phases, links or ceilings. Its Workers is the number of parts of each
	// table, and its one rank stands for all the engine's processes.
	Engine *Engine `json:"engine,omitempty"`

	// Machines describes each host once.
	Machines []Machine `json:"machines,omitempty"`
	// GPUs holds NVML's readings of each GPU; empty where NVML is absent.
	GPUs []GPU `json:"gpus,omitempty"`
	// Versions maps software to its version. The usual keys are
	// "shufflebench", "commit", "tags", "go", "cuda", "driver", "ucx" and "nccl".
	Versions map[string]string `json:"versions,omitempty"`
	// Environment holds the variables that steer devices, transports and the
	// choice of libraries, such as UCX_TLS, and those that a suite or a gate
	// set. It never holds a secret.
	Environment map[string]string `json:"environment,omitempty"`
	// Command is the program, then its arguments, unquoted; see [Run.Repeat].
	Command []string `json:"command,omitempty"`
	// Started is when the launch began; zero when unknown.
	Started time.Time `json:"started,omitzero"`
	// Warnings holds what the benchmark noticed while it ran. Warnings that
	// follow from the samples are not stored.
	Warnings []string `json:"warnings,omitempty"`

	// Limits is what the suite asks of the case.
	Limits Limits `json:"limits,omitzero"`
	// Pair ties a launch of a gate to its partner on the other side; nil outside a gate.
	Pair *Pair `json:"pair,omitempty"`

	// File is the path that [Read] took the run from. It is not stored.
	File string `json:"-"`
}

func (r *Run) traits() benchmarks.Benchmark { return benchmarks.Named(r.Benchmark) }

func (r *Run) countsMessages() bool { return r.traits().Counts == benchmarks.Messages }

// MarshalJSON writes "rows" for a merge and "bytes" for send/recv, even when
// zero, and "wall_ns" as an array, even when empty.
func (r Run) MarshalJSON() ([]byte, error) {
	type fields Run
	out := struct {
		fields
		Rows  *int64 `json:"rows,omitempty"`
		Bytes *int64 `json:"bytes,omitempty"`
	}{fields: fields(r)}
	if r.countsMessages() {
		out.Bytes = &r.Bytes
	} else {
		out.Rows = &r.Rows
	}
	if out.WallNS == nil {
		out.WallNS = []int64{}
	}
	return json.Marshal(out)
}

// Limits is what a suite asks of a case. A zero field asks nothing.
type Limits struct {
	// Floor is the smallest change that counts for this case: 0.05 is 5%.
	Floor float64 `json:"floor,omitempty"`
	// MaxNS is the longest time, and MinBandwidth the fewest bytes per second.
	MaxNS        int64 `json:"max_ns,omitempty"`
	MinBandwidth int64 `json:"min_bandwidth,omitempty"`
}

// A Pair is a launch's place in a gate, which launches its two sides in pairs.
type Pair struct {
	// ID is equal for the two launches of one pair, and only for those.
	ID string `json:"id"`
	// Side is "base" or "new".
	Side string `json:"side"`
	// Floor is the one that the gate was given.
	Floor float64 `json:"floor,omitempty"`
	// Turns says how many timed iterations each turn had, in order. The
	// partner's turn with the same index ran just before or just after it.
	Turns []int `json:"turns,omitempty"`
	// Whole says why the two launches ran one after the other, without turns.
	Whole string `json:"whole,omitempty"`
}

// A Phase is one step of an iteration.
type Phase struct {
	// Name is "partition", "wait", "exchange" or "join" in a merge, and where it has them
	// "filter", "compress", "decompress" or "spill". One that only shuffles has "unpack" in
	// place of "join". Send/recv has phases only in [Rank.Phases]: "exchange", or in a matrix
	// "to rank N" for each leg that the rank sends.
	Name string `json:"name"`
	// NS is the phase's time in each iteration: the largest over the ranks in
	// [Run.Phases], and the rank's own in [Rank.Phases].
	NS []int64 `json:"ns"`
}

// A Rank is one worker: where it ran and what it did in one iteration.
type Rank struct {
	Rank int `json:"rank"`
	// Host is equal for ranks on one machine, and only for those.
	Host string `json:"host,omitempty"`
	// Device is the GPU's model and UUID its identity; empty on the CPU.
	Device string `json:"device,omitempty"`
	UUID   string `json:"uuid,omitempty"`
	// CPUs is the worker's real affinity mask, as in "0-3,8".
	CPUs string `json:"cpus,omitempty"`
	// Threads is the number of threads of a host engine; zero otherwise.
	Threads int `json:"threads,omitempty"`

	// InputRows and ReceivedRows count all input tables, before and after the
	// exchange. ReceivedRows includes the rows that stayed on this rank.
	// OutputRows is the rank's part of the join, and zero without one.
	InputRows    int64 `json:"input_rows,omitempty"`
	ReceivedRows int64 `json:"received_rows,omitempty"`
	OutputRows   int64 `json:"output_rows,omitempty"`
	// JoinMethod is "partitioned" or "unpartitioned", and BuildSide the table that went
	// into hash tables, "left" or "right". Both are empty without a join, and in results
	// from before they were kept.
	JoinMethod string `json:"join_method,omitempty"`
	BuildSide  string `json:"build_side,omitempty"`
	// SentBytes and ReceivedBytes count only bytes to and from other ranks.
	SentBytes     int64 `json:"sent_bytes,omitempty"`
	ReceivedBytes int64 `json:"received_bytes,omitempty"`
	// UncompressedBytes is what SentBytes would have been without compression; zero in a run with none.
	UncompressedBytes int64 `json:"uncompressed_bytes,omitempty"`
	// FilterBytes is the part of SentBytes that was a Bloom filter, and FilteredRows the
	// rows of this rank's input that the filter kept from the exchange.
	FilterBytes  int64 `json:"filter_bytes,omitempty"`
	FilteredRows int64 `json:"filtered_rows,omitempty"`
	// ExchangeNS is this rank's own exchange time in each iteration.
	ExchangeNS []int64 `json:"exchange_ns,omitempty"`
	// ExposedNS is the part of ExchangeNS in which the rank did nothing else. It is empty
	// unless the merge ran in batches, and only then do its phases overlap.
	ExposedNS []int64 `json:"exposed_ns,omitempty"`
	// Phases holds this rank's own time in each phase that it clocked. It is
	// empty where a run has too many samples, and in results from before it was kept.
	Phases []Phase `json:"phases,omitempty"`

	// PeakBytes is the most that was in use in the worker's pool at once, and
	// PoolBytes what the pool had reserved at the end.
	PeakBytes int64 `json:"peak_bytes,omitempty"`
	PoolBytes int64 `json:"pool_bytes,omitempty"`
	// EngineBytes is what the host engine's hash tables and buffers took beside the
	// pool. It is zero on a GPU, and in results from before it was counted.
	EngineBytes int64 `json:"engine_bytes,omitempty"`
	// LimitBytes is the device memory limit; zero when there is none.
	LimitBytes int64 `json:"limit_bytes,omitempty"`
	// SpilledBytes were copied from the device to pinned host memory, and
	// LoadedBytes the other way. Rounds is the number of pieces joined in turn.
	SpilledBytes int64 `json:"spilled_bytes,omitempty"`
	LoadedBytes  int64 `json:"loaded_bytes,omitempty"`
	Rounds       int   `json:"rounds,omitempty"`
}

// A Medium is what bytes crossed.
type Medium string

// The media. PinnedHost is the way from one GPU to another through pinned host
// memory. HostDevice is only for a [Ceiling]: a copy from pinned host memory to a GPU.
const (
	SameGPU    Medium = "same GPU"
	PeerGPU    Medium = "peer GPU"
	PinnedHost Medium = "pinned host memory"
	HostMemory Medium = "host memory"
	Loopback   Medium = "loopback"
	Network    Medium = "network"
	HostDevice Medium = "host-device"
)

// A Link is the path from one rank to another, and its traffic.
type Link struct {
	From      int    `json:"from"`
	To        int    `json:"to"`
	Transport string `json:"transport"`
	Medium    Medium `json:"medium"`
	// Inferred says that Medium is what the transport is likely to have used,
	// and that nothing proved it.
	Inferred bool `json:"inferred,omitempty"`
	// Interconnect is "NVLink" or "PCIe" between two GPUs of one host; empty
	// for other pairs, and where NVML does not tell.
	Interconnect string `json:"interconnect,omitempty"`
	// Reason says why this path was chosen. Detail is the transport's own
	// account of it; UCX's ends in ", lanes " and a list such as "rc_mlx5/mlx5_0:1".
	Reason string `json:"reason,omitempty"`
	Detail string `json:"detail,omitempty"`
	// Bytes is the traffic that one sample of NS covers: one iteration's.
	Bytes int64 `json:"bytes"`
	// NS is the time that Bytes took in each iteration; empty where the
	// transport cannot time a pair.
	NS []int64 `json:"ns,omitempty"`
}

// A Ceiling is a plain copy, timed to show what the memory can do.
type Ceiling struct {
	// Medium is SameGPU, PeerGPU, PinnedHost, HostMemory or HostDevice.
	Medium Medium `json:"medium"`
	// Bytes is the size of the copy, counted once.
	Bytes int64 `json:"bytes"`
	// Threads is how many threads shared a host copy; zero when not known.
	Threads int `json:"threads,omitempty"`
	// NS is the time of each repetition, however many there were.
	NS []int64 `json:"ns"`
}

// A Machine is one host. Fields that could not be read are zero.
type Machine struct {
	Host string `json:"host"`
	// OS is the system and architecture, as in "linux/amd64".
	OS     string `json:"os,omitempty"`
	Kernel string `json:"kernel,omitempty"`
	// CPU is the processor's model and Cores the CPUs that the job may use.
	CPU   string `json:"cpu,omitempty"`
	Cores int    `json:"cores,omitempty"`
	// ClockMHz and FreeBytes are readings at the start of the launch.
	ClockMHz    int   `json:"clock_mhz,omitempty"`
	MemoryBytes int64 `json:"memory_bytes,omitempty"`
	FreeBytes   int64 `json:"free_bytes,omitempty"`
	// WatchedNS is the time that passed on all the host's CPUs together while
	// the launch was awake, up to the end of this run. BusyNS is the part of it
	// that went to others than the workers, a hypervisor included. The kernel
	// counts both in steps of 10 ms.
	WatchedNS int64 `json:"watched_ns,omitempty"`
	BusyNS    int64 `json:"busy_ns,omitempty"`
}
