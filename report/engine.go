package report

// An Engine is the other program that joined the tables of a merge.
type Engine struct {
	// Name is the run's "engine" parameter. The versions of the engine's packages are in [Run.Versions].
	Name string `json:"name"`
	// Settings holds what the engine says that it ran with, such as its threads.
	Settings map[string]string `json:"settings,omitempty"`
	// PeakBytes is the most host memory that the engine's processes held in a join. It is
	// zero where they are not all children of the benchmark, as on a user's Dask cluster.
	PeakBytes int64 `json:"peak_bytes,omitempty"`
	// OwnNS is each iteration's time by the engine's own clock; empty if it has none.
	// No figure depends on it: it shows what the protocol adds to [Run.WallNS].
	OwnNS []int64 `json:"own_ns,omitempty"`
}
