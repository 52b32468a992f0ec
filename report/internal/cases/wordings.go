package cases

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/shufflebench/shufflebench/report/internal/units"
)

// wordings has the words for each param that is not part of [tables] or [messages], in the
// order of a description. A param that is missing here is shown as its flag.
var wordings = []struct {
	param string
	// usual is the value that goes without saying. The share of matching rows has none: a
	// join's time means little without it.
	usual string
	words func(value string) string
}{
	{param: "frac-match", words: share("matching")},
	{param: "keys", usual: "dense", words: keys},
	{param: "null-fraction", usual: "0", words: share("null keys")},
	{param: "payload-columns", usual: "1", words: counted("payload column")},
	{param: "seed", usual: "42", words: around("seed ", "")},
	{param: "how", usual: "inner", words: around("", " join")},
	{param: "nulls-equal", usual: "false", words: either("nulls match nulls", "nulls match nothing")},

	{param: "left-on", words: around("left key ", "")},
	{param: "right-on", words: around("right key ", "")},
	{param: "columns", words: around("reading only ", "")},
	{param: "encoding", words: around("", " text")},
	{param: "no-header", usual: "false", words: either("no header row", "with a header row")},
	{param: "null-values", words: around("nulls written as ", "")},
	{param: "quoting", usual: "double", words: around("quoting ", "")},

	{param: "broadcast-join", usual: "false", words: either("one table broadcast", "both tables shuffled")},
	{param: "batches", usual: "1", words: counted("batch")},
	{param: "bloom-filter", usual: "false", words: either("Bloom filter", "no Bloom filter")},
	{param: "compress", usual: "false", words: either("compressed", "not compressed")},
	{param: "device-memory-limit", words: memoryLimit},
	{param: "disable-rmm-pool", usual: "false", words: either("no memory pool", "with a memory pool")},

	{param: "engine", usual: "native", words: func(name string) string { return "by " + EngineName(name) }},
	{param: "engine-command", words: around("started as ", "")},
	{param: "engine-option", words: around("with ", "")},
	{param: "scheduler-address", words: around("on the cluster at ", "")},
	{param: "threads", words: counted("thread")},

	{param: "n-buffers", usual: "1", words: func(n string) string { return counted("buffer")(n) + " a message" }},
	{param: "max-outstanding", usual: "32", words: around("at most ", " in flight")},
	{param: "reuse-alloc", usual: "false", words: either("buffers reused", "new buffers each time")},
	{param: "rmm-managed-memory", usual: "false", words: either("managed memory", "no managed memory")},

	{param: "net-devices", words: around("through ", "")},
	{param: "enable-am", usual: "false", words: either("UCX active messages", "UCX tagged messages")},
	{param: "error-handling", usual: "false", words: either("UCX error handling", "no UCX error handling")},
}

func around(before, after string) func(string) string {
	return func(value string) string { return before + value + after }
}

func either(on, off string) func(string) string {
	return func(value string) string {
		if value == "false" {
			return off
		}
		return on
	}
}

func counted(noun string) func(string) string {
	return func(value string) string {
		if n, err := strconv.ParseInt(value, 10, 64); err == nil {
			return units.Plural(n, noun)
		}
		return noun + " count " + value
	}
}

// share words a fraction with all its digits, since 0.301 and 0.3 are different work.
func share(what string) func(string) string {
	return func(value string) string {
		switch fraction, err := strconv.ParseFloat(value, 64); {
		case err != nil:
			return value + " " + what
		case fraction == 1:
			return "all " + what
		default:
			return fmt.Sprintf("%.10g%% %s", 100*fraction, what)
		}
	}
}

func keys(value string) string {
	switch shape, argument, _ := strings.Cut(value, ":"); shape {
	case "zipf":
		return "Zipf keys (exponent " + argument + ")"
	case "duplicates":
		return "each left key " + counted("time")(argument)
	}
	return value + " keys"
}

func memoryLimit(value string) string {
	if n, err := strconv.ParseInt(value, 10, 64); err == nil {
		value = units.Bytes(n)
	}
	return "at most " + value + " of GPU memory a worker"
}

// EngineName spells an engine as its makers do. PyTorch has no join, so its figures are those of a script.
func EngineName(name string) string {
	return cmp.Or(map[string]string{
		"duckdb": "DuckDB", "polars": "Polars", "acero": "Acero", "dask": "Dask", "torch": "a PyTorch script",
		"cudf": "cuDF", "dask-cudf": "Dask-cuDF",
	}[name], name)
}
