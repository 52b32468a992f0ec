package files

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/shufflebench/shufflebench/columnar/files/internal/parquetfile"
)

// stage writes a part for each list of keys, and does not commit them.
func stage(dir string, parts ...string) *Output {
	out := must(CreateOutput(dir))
	for rank, values := range parts {
		r := record("k", int64Type, values)
		must(0, WritePart(dir, rank, r.Schema(), yielding(r)))
	}
	return out
}

// snapshot returns everything below dir, with the content of each file.
func snapshot(dir string) map[string]string {
	all := map[string]string{}
	return must(all, fs.WalkDir(os.DirFS(dir), ".", func(path string, _ fs.DirEntry, err error) error {
		content, _ := os.ReadFile(filepath.Join(dir, path))
		all[path] = string(content)
		return err
	}))
}

func unchanged(t *testing.T, dir string, before map[string]string) {
	t.Helper()
	if after := snapshot(dir); !maps.Equal(before, after) {
		t.Errorf("the folder changed from %q to %q", slices.Sorted(maps.Keys(before)), slices.Sorted(maps.Keys(after)))
	}
}

func TestAResultAppearsAtCommitAndReplacesAllOfAnEarlierOne(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new", "result")
	out := stage(dir, "[1, 2]", "[]", "[3]")
	refused(t, readAll(dir), "no data files")
	must(0, out.Commit(3))
	out.Discard()
	shows(t, open(t, dir), "k:int64", "1", "2", "3")

	must(0, stage(dir, "[4]").Commit(1))
	shows(t, open(t, dir), "k:int64", "4")
	if names := slices.Sorted(maps.Keys(snapshot(dir))); !slices.Equal(names, []string{".", "part-00000.parquet"}) {
		t.Errorf("the folder holds %q", names)
	}
}

func TestAFailedRunLeavesTheFolderAsItWas(t *testing.T) {
	parent := t.TempDir()
	must(0, stage(parent+"/earlier", "[1]").Commit(1))
	before := snapshot(parent)
	for _, dir := range []string{parent + "/earlier", parent + "/new/below"} {
		stage(dir, "[2]").Discard()
		unchanged(t, parent, before)

		out, r := stage(dir, "[2]"), record("k", int64Type, "[3]")
		refused(t, WritePart(dir, 1, r.Schema(), func(yield func(arrow.Record, error) bool) {
			_ = yield(r, nil) && yield(nil, errors.New("device lost"))
		}), "part-00001.parquet", "device lost")
		refused(t, out.Commit(2), "rank 1 is missing")
		unchanged(t, parent, before)
	}
}

func TestWhatAKilledRunLeftIsNotCommittedByTheNext(t *testing.T) {
	dir := t.TempDir()
	killed := stage(dir, "[1]", "[2]")
	_, err := CreateOutput(dir)
	refused(t, err, "another run")
	killed.lock.Close()
	refused(t, stage(dir, "[3]").Commit(2), "rank 1 is missing")
}

func TestInputsAndUnrelatedFilesAreNeverReplaced(t *testing.T) {
	root := t.TempDir()
	must(0, stage(root+"/earlier", "[1]").Commit(1))
	must(0, os.Symlink("earlier", root+"/link"))
	put(t, root, "notes/todo.txt", "keep")
	put(t, root, "theirs/part-00000.parquet", keysFile("[1]"))
	put(t, root, "renamed/keep.parquet", snapshot(root)["earlier/part-00000.parquet"])
	before := snapshot(root)
	for _, c := range []struct{ input, output, cause string }{
		{"earlier", "earlier", "holds the input"},
		{"earlier/part-00000.parquet", "link", "holds the input"},
		{"link/*.parquet", "notes/../earlier", "holds the input"},
		{"earlier", "link/below", "part of the input"},
		{"e*/*.parquet", "extra", "part of the input"},
		{"earlier", "notes", `"todo.txt"`},
		{"earlier", "theirs", `"part-00000.parquet"`},
		{"earlier", "renamed", `"keep.parquet"`},
		{"earlier", "notes/todo.txt", "is a file"},
		{"earlier", "notes/todo.txt/below", "not a directory"},
	} {
		_, err := CreateOutput(root+"/"+c.output, open(t, root+"/"+c.input))
		refused(t, err, c.output, c.cause)
		unchanged(t, root, before)
	}
	must(CreateOutput(root+"/earlier/below", open(t, root+"/earlier/*.parquet"))).Discard()
}

// A smallDisk takes only so many bytes.
type smallDisk struct{ free int }

func (d *smallDisk) Write(data []byte) (int, error) {
	if d.free -= len(data); d.free < 0 {
		return 0, syscall.ENOSPC
	}
	return len(data), nil
}

func TestAFullDiskIsReportedWhereverItStrikes(t *testing.T) {
	r := distinct(400_000)
	size := len(parquetOf(r))
	for _, free := range []int{0, size / 2, size - 1} {
		err := parquetfile.Write(&smallDisk{free}, r.Schema().Fields(), nil, yielding(r))
		if !errors.Is(err, syscall.ENOSPC) {
			t.Errorf("with %d of %d bytes free: %v", free, size, err)
		}
	}
}
