package main

import "github.com/shufflebench/shufflebench/internal/cli"

// defineDaskFlags answers those flags of dask-cuda's benchmarks that have no
// meaning here, or another spelling.
func defineDaskFlags(b *cli.Benchmark) {
	b.Ignore("all-to-all", false, "all workers connect to each other before the warm-up in any case")
	b.Refuse("profile-last", true, "use --profile FILE, which covers the timed iterations; with --iter 1 that is one")
	b.Newer("all-to-all", "profile-last")
	for _, prefix := range []string{"enable-", "disable-"} {
		b.Ignore(prefix+"rdmacm", false, "workers connect by their UCX addresses, with no connection manager")
		b.Newer(prefix + "rdmacm")
		for _, lane := range []string{"nvlink", "infiniband", "tcp-over-ucx"} {
			b.Refuse(prefix+lane, false, "UCX chooses among all its lanes, unless you name some in UCX_TLS")
			b.Newer(prefix + lane)
		}
	}
}
