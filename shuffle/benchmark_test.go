package shuffle_test

import (
	"testing"

	"github.com/shufflebench/shufflebench/columnar"
	"github.com/shufflebench/shufflebench/columnar/generate"
	"github.com/shufflebench/shufflebench/columnar/memory"
	"github.com/shufflebench/shufflebench/internal/driver/cuda/cudatest"
)

// BenchmarkMerge runs one rank in this process, which suits a profiler. It does
// not check its output: merge-bench gives the figures to quote.
func BenchmarkMerge(b *testing.B) {
	for _, keys := range []generate.Shape{"dense", "zipf:1.0", "duplicates:100", "string"} {
		spec := generate.Spec{Workers: 1, Match: 0.3, Keys: keys, PayloadColumns: 1}
		b.Run("host/"+string(keys), func(b *testing.B) { benchmarkMerge(b, memory.Host, spec, 10e6) })
		b.Run("GPU/"+string(keys), func(b *testing.B) {
			cudatest.Device(b)
			benchmarkMerge(b, memory.GPU, spec, 100e6)
		})
	}
}

func benchmarkMerge(b *testing.B, kind memory.Kind, spec generate.Spec, rows int64) {
	spec.Rows = rows
	err := setup{kind: kind, ranks: 1, threads: 1}.run(func(r rank) error {
		left, right, err := spec.Tables(r.pool, 0)
		if err != nil {
			return err
		}
		defer left.Release()
		defer right.Release()
		b.SetBytes(left.Bytes() + right.Bytes())
		var partition, join float64
		for i := -1; i < b.N; i++ {
			if i == 0 { // the first merge grew the pool
				partition, join = 0, 0
				b.ResetTimer()
			}
			result, err := r.Merge(left, right, on(columnar.Inner, "key"))
			if err != nil {
				return err
			}
			partition, join = partition+result.Partition.Seconds(), join+result.Join.Seconds()
			result.Release()
		}
		b.StopTimer()
		b.ReportMetric(1e3*partition/float64(b.N), "partition-ms/op")
		b.ReportMetric(1e3*join/float64(b.N), "join-ms/op")
		return nil
	})
	if err != nil {
		b.Fatal(err)
	}
}
