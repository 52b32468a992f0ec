// Package versions picks another engine's own version out of a run's versions.
package versions

import (
	"maps"
	"slices"
	"strings"
)

// surrounding names what a run records whatever its engine is.
var surrounding = []string{
	"shufflebench", "commit", "tags", "go", "binding", "cuda", "driver", "ucx", "nccl", "python",
}

// OfEngine returns the version of the package that is named like the engine, as in
// "1.44.2". Without one it lists the engine's packages, as in "pyarrow 21.0.0".
func OfEngine(name string, all map[string]string) string {
	var packages []string
	for _, key := range slices.Sorted(maps.Keys(all)) {
		switch {
		case all[key] == "" || slices.Contains(surrounding, key):
		case strings.ReplaceAll(key, "_", "-") == strings.ReplaceAll(name, "_", "-"):
			return all[key]
		default:
			packages = append(packages, key+" "+all[key])
		}
	}
	return strings.Join(packages, ", ")
}
