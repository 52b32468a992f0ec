package cli

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/shufflebench/shufflebench/internal/atomicfile"
	"github.com/shufflebench/shufflebench/internal/exit"
	"github.com/shufflebench/shufflebench/internal/harness"
	"github.com/shufflebench/shufflebench/internal/tablefiles"
)

// Paths collects what a run reads and writes, to hold each write against all the
// rest. A role is what a message calls a path, such as its flag. Empty paths are left out.
type Paths struct {
	reads, writes, profiles []use
	output                  string // the folder of --output
}

type use struct {
	role, path string
	table      bool // path may be a folder or a glob
}

// Read adds a file that the run reads.
func (p *Paths) Read(role, path string) { p.reads = append(p.reads, use{role: role, path: path}) }

// ReadTable adds a table's file, folder or glob.
func (p *Paths) ReadTable(role, path string) {
	p.reads = append(p.reads, use{role: role, path: path, table: true})
}

// Write adds a file that the run makes or replaces.
func (p *Paths) Write(role, path string) {
	if path != "" && path != "-" {
		p.writes = append(slices.Clip(p.writes), use{role: role, path: path})
	}
}

// WriteOutput adds the folder of --output, which package files holds against the inputs.
func (p *Paths) WriteOutput(dir string) { p.output = dir }

// WriteProfiles adds the files STEM.RANK of --profile.
func (p *Paths) WriteProfiles(stem string, workers int) {
	for rank := 0; rank < workers && stem != ""; rank++ {
		p.profiles = append(p.profiles, use{role: "--profile", path: harness.ProfilePath(stem, rank)})
	}
}

// Check returns an error with the status of bad input for the first overlap.
func (p *Paths) Check() error {
	writes, others := slices.Concat(p.writes, p.profiles), slices.Clip(p.reads)
	if p.output != "" {
		others = append(others, use{role: "--output", path: p.output, table: true})
	}
	// Profiles are written first, and a result replaces no folder that holds other files.
	if len(p.profiles) > 0 && p.output != "" {
		if first := p.profiles[0].path; filepath.Base(first)[0] != '.' && tablefiles.IsWithin(first, p.output) {
			return exit.Errorf(exit.BadInput,
				"--profile %s would lie in --output %s, which holds only the result; choose another path",
				first, p.output)
		}
	}
	var written []string
	for _, w := range writes {
		written = append(written, w.path)
	}
	for _, other := range others {
		if i := other.firstOverlap(written); i >= 0 {
			return overlapError(writes[i], other)
		}
	}
	for i, other := range p.writes {
		if j := other.firstOverlap(written[i+1:]); j >= 0 {
			return overlapError(writes[i+1+j], other)
		}
	}
	return nil
}

// firstOverlap returns the index of the first of paths that would change u, or -1.
func (u use) firstOverlap(paths []string) int {
	if u.path == "" || len(paths) == 0 || u.path == os.DevNull {
		return -1
	}
	if u.table {
		return slices.IndexFunc(paths, tablefiles.Members(u.path))
	}
	return slices.IndexFunc(paths, func(path string) bool { return atomicfile.SameFile(path, u.path) })
}

func overlapError(write, other use) error {
	verb := "overwrite"
	if other.table && !atomicfile.SameFile(write.path, other.path) {
		verb = "overwrite or add a file of"
	}
	return exit.Errorf(exit.BadInput, "%s %s would %s %s %s; choose another path",
		write.role, write.path, verb, other.role, other.path)
}
