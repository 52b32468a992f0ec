package external

import (
	"embed"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
)

//go:embed adapters/*.py
var sources embed.FS

// An Adapter is a script in adapters/ that speaks the protocol for one engine.
type Adapter struct {
	Name string
	// GPU says that it joins on a GPU where there is one, and Cluster that it takes a scheduler's address.
	GPU, Cluster bool
	// allocator holds the variables that it gets unless the user has set them.
	allocator map[string]string
}

// Our own engine joins in huge pages, which it keeps between iterations. So that it does not win
// by that alone, the other engines' allocators are told to do the same. They read these at start.
const (
	// Without top_pad, glibc unmaps a thread's heap of 64 MiB as soon as it is empty.
	glibc = "glibc.malloc.hugetlb=1:glibc.malloc.mmap_max=0:glibc.malloc.trim_threshold=0x10000000000:" +
		"glibc.malloc.top_pad=0x4000000"
	jemalloc = "dirty_decay_ms:-1,muzzy_decay_ms:-1"
	// DuckDB's build of jemalloc cannot ask for huge pages.
	jemallocHuge = jemalloc + ",thp:always,metadata_thp:always"
)

// Adapters lists those that ship in the program.
var Adapters = []Adapter{
	{Name: "duckdb", allocator: map[string]string{"GLIBC_TUNABLES": glibc, "DUCKDB_JE_MALLOC_CONF": jemalloc}},
	{Name: "polars", allocator: map[string]string{"_RJEM_MALLOC_CONF": jemallocHuge}},
	{Name: "pandas", allocator: map[string]string{"GLIBC_TUNABLES": glibc}},
	{Name: "acero", allocator: map[string]string{"MIMALLOC_PURGE_DELAY": "-1"}},
	{Name: "dask", Cluster: true, allocator: map[string]string{"GLIBC_TUNABLES": glibc, "MIMALLOC_PURGE_DELAY": "-1"}},
	{Name: "torch", GPU: true, allocator: map[string]string{"GLIBC_TUNABLES": glibc}},
	{Name: "cudf", GPU: true},
	{Name: "dask-cudf", GPU: true, Cluster: true},
}

// Adapter returns the engine's. That of a user's program is the zero value.
func (e Engine) Adapter() Adapter {
	i := slices.IndexFunc(Adapters, func(a Adapter) bool { return a.Name == e.Name })
	if i < 0 {
		return Adapter{}
	}
	return Adapters[i]
}

// command returns the words that start the engine, after it has written the adapters into scratch if need be.
func (e Engine) command(scratch string) ([]string, error) {
	if e.Command != nil {
		return e.Command, nil
	}
	return []string{e.Python, filepath.Join(scratch, "adapters", "main.py"), e.Name}, os.CopyFS(scratch, sources)
}

// allocatorVariables returns the values that the adapter's allocator variables have for it.
func (a Adapter) allocatorVariables() map[string]string {
	variables := map[string]string{}
	maps.Copy(variables, a.allocator)
	for name := range variables {
		if value, set := os.LookupEnv(name); set {
			variables[name] = value
		}
	}
	return variables
}

// threadVariables returns those by which libraries size their thread pools as they load.
func threadVariables(threads int) map[string]string {
	if threads == 0 {
		return nil
	}
	n := strconv.Itoa(threads)
	return map[string]string{"POLARS_MAX_THREADS": n, "OMP_NUM_THREADS": n}
}
