// Package ci holds tests of the repository as a whole.
package ci

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const module = "github.com/shufflebench/shufflebench/"

// layers lists the folders from the top down. A package belongs to the longest
// entry that is its folder or lies above it, and may import its own entry and
// later layers. Entries of one layer know nothing of each other.
var layers = [][]string{
	{"ci", "cmd"},
	{"internal/doctor", "internal/suite"},
	{"internal/cli"},
	{"internal/workload/external", "internal/workload/merge", "internal/workload/sendrecv"},
	{"internal/harness"},
	{"internal/dataset", "internal/trace", "internal/verify"},
	{"internal/launch", "internal/fault"},
	{"report", "shuffle"},
	{"shuffle/transport"},
	{"internal/collective"},
	{"shuffle/group"},
	{"columnar"},
	{"internal/exchange"},
	{"internal/packed"},
	{"internal/owned"},
	{"columnar/memory"},
	{"internal/driver/ucx", "internal/driver/nccl", "internal/driver/nvml"},
	{"internal/driver/slab"},
	{"internal/driver/cuda"},
	{"internal/affinity", "internal/control", "internal/driver/native", "internal/parallel", "internal/datagen", "internal/tablefiles"},
	{"internal/atomicfile", "internal/benchmarks", "internal/escape", "internal/exit", "internal/joinkind",
		"internal/procstat", "internal/proctree", "internal/rdma", "internal/sealed", "internal/steering", "internal/turns"},
}

// barred lists what an entry must not import although it lies below.
var barred = map[string][]string{
	"internal/harness":  {"internal/verify", "shuffle", "columnar"},                             // it knows no workload
	"internal/launch":   {"report", "shuffle", "columnar"},                                      // nor does this
	"internal/verify":   {"shuffle", "internal/packed", "internal/joinkind", "internal/sealed"}, // it shares no code with the merge
	"shuffle/transport": {"columnar", "internal/packed"},                                        // it never sees a column
	"shuffle/group":     {"columnar", "columnar/memory", "internal/driver/cuda"},
}

// reportMayImport is all of the project's that report uses, so that it runs anywhere.
var reportMayImport = []string{"internal/atomicfile", "internal/benchmarks", "internal/escape", "internal/steering"}

func locate(folder string) (entry string, layer int) {
	for ; folder != "."; folder = path.Dir(folder) {
		if layer := slices.IndexFunc(layers, func(entries []string) bool { return slices.Contains(entries, folder) }); layer >= 0 {
			return folder, layer
		}
	}
	return "", -1
}

// objection returns why a file must not import a package, or "".
func objection(file, imported string) string {
	from, fromLayer := locate(path.Dir(file))
	to, toLayer := locate(imported)
	switch {
	case from == "" || to == "":
		return "one of them is in no layer"
	case from == to:
		return ""
	case to == "internal/exchange" && from != "shuffle" && file != "columnar/deprecated.go":
		return "the protocol between ranks is package shuffle's, and columnar knows one rank"
	case from == "report" && !slices.Contains(reportMayImport, to):
		return "of the project's, report imports only " + strings.Join(reportMayImport, ", ")
	case toLayer <= fromLayer:
		return "imports point down the layers"
	case slices.Contains(barred[from], to):
		return from + " must not know " + to
	}
	return ""
}

// It reads the files itself, since go list would show one set of build tags.
func TestImportsPointDown(t *testing.T) {
	root, imports := os.DirFS(".."), 0
	err := fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && slices.Contains([]string{".git", "build", "dist", "testdata"}, entry.Name()):
			return fs.SkipDir
		case path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go"):
			return nil
		}
		file, err := parser.ParseFile(token.NewFileSet(), path.Join("..", name), nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		for _, spec := range file.Imports {
			quoted, _ := strconv.Unquote(spec.Path.Value)
			if imported, ours := strings.CutPrefix(quoted, module); ours {
				imports++
				if why := objection(name, imported); why != "" {
					t.Errorf("%s imports %s: %s", name, imported, why)
				}
			}
		}
		return nil
	})
	if err != nil || imports == 0 {
		t.Fatalf("found %d imports: %v", imports, err)
	}
}

func TestForbiddenImportsAreNoticed(t *testing.T) {
	for _, pair := range [][2]string{
		{"columnar/memory", "columnar"},
		{"columnar/files", "shuffle/group"},
		{"report/internal/page", "internal/exit"},
		{"shuffle/transport", "columnar/generate"},
		{"internal/launch", "internal/workload/merge"},
		{"internal/launch", "shuffle"},
		{"internal/verify", "shuffle"},
		{"internal/verify", "internal/joinkind"},
		{"internal/harness", "internal/workload/merge"},
		{"internal/workload/merge", "internal/workload/sendrecv"},
		{"columnar", "internal/exchange"},
		{"internal/exchange", "columnar"},
		{"internal/new", "internal/exit"},
	} {
		if objection(pair[0]+"/file.go", pair[1]) == "" {
			t.Errorf("%s may import %s", pair[0], pair[1])
		}
	}
}
