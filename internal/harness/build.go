package harness

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"
)

// version is set by the linker in a release build, with
// -X github.com/shufflebench/shufflebench/internal/harness.version=v1.2.3.
var version string

// Build identifies a binary. What the toolchain did not record is "unknown".
type Build struct {
	Version string
	// Commit ends in "-modified" when the working tree had changes.
	Commit string
	// Tags lists the build tags, or is "none".
	Tags string
	Go   string
}

// ThisBuild describes the running binary.
func ThisBuild() Build {
	var module string
	settings := map[string]string{}
	if info, ok := debug.ReadBuildInfo(); ok {
		module = info.Main.Version
		for _, s := range info.Settings {
			settings[s.Key] = s.Value
		}
	}
	b := Build{
		Version: cmp.Or(version, module, "unknown"),
		Commit:  cmp.Or(settings["vcs.revision"], "unknown"),
		Tags:    cmp.Or(settings["-tags"], "none"),
		Go:      runtime.Version(),
	}
	if settings["vcs.modified"] == "true" {
		b.Commit += "-modified"
	}
	return b
}

// String returns what --version prints after the command's name.
func (b Build) String() string {
	return fmt.Sprintf("%s (commit %s, build tags %s, %s)", b.Version, b.Commit, b.Tags, b.Go)
}
