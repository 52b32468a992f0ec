// Gputests prints each package that has GPU tests, as its folder and a -run
// pattern that selects them.
//
// A pattern cannot find "GPU" in subtests at any depth, and running everything
// would spend a GPU machine on the long host tests. So it reads the source: a
// GPU test is one that leads to package cudatest through the names that it uses,
// unless it has a twin whose name ends in OnGPU.
package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"log"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// listed is what go list says of a package.
type listed struct {
	Dir, ImportPath, Name           string
	Module                          struct{ Dir string }
	Deps, TestGoFiles, XTestGoFiles []string
}

func main() {
	log.SetFlags(0)
	// The arguments are go list's, such as -tags long ./...
	list := exec.Command("go", append([]string{"list", "-json"}, os.Args[1:]...)...)
	list.Stderr = os.Stderr
	output, err := list.Output()
	if err != nil {
		log.Fatal(err)
	}
	var packages []listed
	givesGPU := []string{"cudatest"} // and the test helpers built on it
	for decoder := json.NewDecoder(bytes.NewReader(output)); decoder.More(); {
		var p listed
		if err := decoder.Decode(&p); err != nil {
			log.Fatal(err)
		}
		packages = append(packages, p)
		if slices.ContainsFunc(p.Deps, func(dep string) bool { return path.Base(dep) == "cudatest" }) {
			givesGPU = append(givesGPU, p.Name)
		}
	}
	for _, p := range packages {
		uses, tests, err := read(p.Dir, slices.Concat(p.TestGoFiles, p.XTestGoFiles))
		if err != nil {
			log.Fatal(err)
		}
		reaching := reach(uses, givesGPU)
		onHost := func(test string) bool { return !reaching[test] || reaching[test+"OnGPU"] }
		if tests = slices.DeleteFunc(tests, onHost); len(tests) > 0 {
			fmt.Printf("%s ^(%s)$\n", strings.TrimPrefix(p.Dir, p.Module.Dir+"/"), strings.Join(tests, "|"))
		}
	}
}

// read returns the names that each top-level declaration uses, and the tests.
func read(dir string, files []string) (uses map[string][]string, tests []string, err error) {
	uses = map[string][]string{}
	note := func(name string, body ast.Node) {
		for node := range ast.Preorder(body) {
			if identifier, ok := node.(*ast.Ident); ok {
				uses[name] = append(uses[name], identifier.Name)
			}
		}
	}
	for _, name := range files {
		file, err := parser.ParseFile(token.NewFileSet(), filepath.Join(dir, name), nil, parser.SkipObjectResolution)
		if err != nil {
			return nil, nil, err
		}
		for _, declaration := range file.Decls {
			switch d := declaration.(type) {
			case *ast.FuncDecl:
				note(d.Name.Name, d)
				if name := d.Name.Name; d.Recv == nil && strings.HasPrefix(name, "Test") && name != "TestMain" {
					tests = append(tests, name)
				}
			case *ast.GenDecl:
				for _, spec := range d.Specs {
					if value, ok := spec.(*ast.ValueSpec); ok {
						for _, name := range value.Names {
							note(name.Name, value)
						}
					}
				}
			}
		}
	}
	return uses, tests, nil
}

// reach returns the targets and every name that leads to one of them.
func reach(uses map[string][]string, targets []string) map[string]bool {
	reaching := map[string]bool{}
	for ; len(targets) > 0; targets = targets[1:] {
		if reaching[targets[0]] {
			continue
		}
		reaching[targets[0]] = true
		for name := range uses {
			if slices.Contains(uses[name], targets[0]) {
				targets = append(targets, name)
			}
		}
	}
	return reaching
}
