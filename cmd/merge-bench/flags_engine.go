package main

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os/exec"
	"strings"

	"github.com/shufflebench/shufflebench/internal/cli"
	"github.com/shufflebench/shufflebench/internal/escape"
	"github.com/shufflebench/shufflebench/internal/harness"
	"github.com/shufflebench/shufflebench/internal/steering"
	"github.com/shufflebench/shufflebench/internal/workload/external"
	"github.com/shufflebench/shufflebench/shuffle/transport"
)

// nativeFlags are those that only our own engine can obey.
var nativeFlags = []string{
	"shuffle-only", "broadcast-join", "output", "device-memory-limit", "dry-run", "profile", "cuda-profile",
	"trace", "batches", "bloom-filter", "compress", "transport", "net-devices", "enable-am", "error-handling",
	"rmm-init-pool-size", "rmm-maximum-pool-size", "disable-rmm-pool",
	"server-file", "server-address", "server", "node-idx", "hosts", "listen-address", "interface",
}

func (o *options) defineEngine(b *cli.Benchmark) {
	e := &o.engine
	e.Name, e.Python = external.Native, "python3"
	names := []string{external.Native}
	for _, adapter := range external.Adapters {
		names = append(names, adapter.Name)
	}
	b.Section("Other engines (see docs/reference/engines.md)")
	b.Choice(&e.Name, "engine", "", "`NAME` of the engine that joins: "+strings.Join(names, ", "), names...)
	// The versions that it has are in the result, and two installations must stay comparable.
	b.Text(&e.Python, "python", "", "`PATH` of the Python that has the engine").NoParam()
	cli.Value(b.Flags, &e.Command, "engine-command", "", "", "`WORDS` that start your own engine, in place of --engine",
		func(text string) ([]string, error) {
			words, err := cli.Split(text)
			if err == nil && len(words) == 0 {
				err = errors.New("it must not be empty")
			}
			return words, err
		}).As(func() string { return escape.Shell(steering.PublicWords(e.Command)) })
	cli.Value(b.Flags, &e.Options, "engine-option", "", "",
		"`NAME=VALUE` for the engine, such as shuffle=tasks for Dask; may be repeated",
		func(text string) (map[string]string, error) {
			name, value, found := strings.Cut(text, "=")
			if !found || name == "" {
				return nil, errors.New("want NAME=VALUE")
			}
			options := map[string]string{}
			maps.Copy(options, e.Options)
			options[name] = value
			return options, nil
		}).As(func() string { return strings.Join(steering.Assignments(e.Options), ",") })
	b.Text(&e.SchedulerAddress, "scheduler-address", "",
		"`ADDRESS` of a running Dask scheduler (default: a local cluster of --num-workers)")
	b.Newer("engine", "python", "engine-command", "engine-option", "scheduler-address")
}

func (o *options) isNative() bool { return o.engine.Name == external.Native }

// finishEngine refuses the flags that the engine cannot obey. --python is always welcome, since
// a suite gives all its engines the same arguments.
func (o *options) finishEngine(b *cli.Benchmark) error {
	e := &o.engine
	who := "--engine " + e.Name
	if e.Command != nil {
		if b.Changed("engine") {
			return errors.New("--engine-command runs your own engine in place of --engine; drop one of them")
		}
		e.Name, who = "", "--engine-command"
	}
	if e.SchedulerAddress != "" && e.Command == nil && !e.Adapter().Cluster {
		return errors.New("--scheduler-address names a Dask cluster, so it needs --engine dask or dask-cudf; " +
			"our own engine's workers meet at --server-address")
	}
	if o.isNative() || e.Command != nil {
		b.NoEffect(who+" runs no adapter", "python")
	}
	if o.isNative() {
		if e.Options != nil {
			return errors.New("--engine-option is for another engine than ours; give --engine, or drop it")
		}
		return nil
	}

	if flag := b.FirstGiven(nativeFlags...); flag != "" {
		return fmt.Errorf("--%s is only for our own engine, so it cannot go with %s; drop one of them", flag, who)
	}
	b.Settings.Transport = transport.Auto // whatever UCX_TLS says, which is then the engine's
	switch p := &o.Placement; {
	case e.Adapter().GPU:
	case p.Type != harness.GPU && p.Devices == nil:
		p.Type = harness.CPU
	case e.Command == nil:
		return fmt.Errorf("%s runs on the CPU; drop --type gpu and --devs", who)
	}

	program, flag := e.Python, "--python"
	if e.Command != nil {
		program, flag = e.Command[0], who
	}
	if _, err := exec.LookPath(program); err != nil {
		return fmt.Errorf("%s needs %q, which cannot be run (%w); install it, or give its path with %s",
			who, program, cmp.Or(errors.Unwrap(err), err), flag)
	}
	return nil
}
