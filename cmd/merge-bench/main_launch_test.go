package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/shufflebench/shufflebench/internal/driver/cuda"
)

func TestTheRanksOfOneTorchrunFormOneJob(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	var ranks []*process
	for rank := range 3 {
		variables := fmt.Sprintf("TORCHELASTIC_RUN_ID=none RANK=%d LOCAL_RANK=%[1]d WORLD_SIZE=3 "+
			"LOCAL_WORLD_SIZE=3 TORCHELASTIC_ERROR_FILE=%s/%[1]d/error.json ", rank, folder)
		ranks = append(ranks, command(t, variables+onHost+"-c 1000"+brief).start())
	}
	run := ranks[0].result()
	const launcher = "torchrun --nproc-per-node 3 --no-python merge-bench"
	if run.Workers != 3 || !strings.HasPrefix(strings.Join(run.Command, " "), launcher) {
		t.Errorf("%d workers, repeated by %q", run.Workers, run.Command)
	}
	for _, rank := range ranks[1:] {
		if rank.ends(0).stdout.Len() > 0 {
			t.Errorf("a later rank printed %q", &rank.stdout)
		}
	}
	if left, _ := os.ReadDir(folder); len(left) > 0 || strings.Contains(ranks[0].stderr.String(), "open") {
		t.Errorf("%v was left behind, and rank 0 said %q", left, &ranks[0].stderr)
	}
}

func TestHostsWithoutAGPURunOneWorkerEach(t *testing.T) {
	if cuda.Binding != "purego" {
		t.Skip("gorgonia.org/cu ends a process that sees no GPU")
	}
	t.Parallel()
	ssh := writeFile(t, "ssh", `#!/bin/sh
while [ "$1" != -- ]; do shift; done
[ "$2" = down ] && echo no route >&2 && exit 255
printf 'a login script speaks\n'
CUDA_VISIBLE_DEVICES= exec sh -c "$3"
`)
	if err := os.Chmod(ssh, 0o700); err != nil {
		t.Fatal(err)
	}
	job := func(hosts string) *process {
		p := command(t, "-c 1000 --listen-address 127.0.0.1 --transport ipc --hosts "+hosts+brief)
		p.Env = append(p.Env, "PATH="+filepath.Dir(ssh)+":"+os.Getenv("PATH"))
		return p
	}
	if run := job("a,a,b,c").result(); run.Workers != 3 || run.Type != "cpu" {
		t.Errorf("%d workers on the %s", run.Workers, run.Type)
	}
	job("a,a,down").fails(4, "ssh to down failed: no route")
}
