package main

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/shufflebench/shufflebench/internal/affinity"
	"github.com/shufflebench/shufflebench/internal/cli"
	"github.com/shufflebench/shufflebench/internal/workload/sendrecv"
	"github.com/shufflebench/shufflebench/shuffle/transport"
)

var objectTypes = map[string]string{
	"host": sendrecv.Host, "numpy": sendrecv.Host,
	"pool": sendrecv.Pool, "cupy": sendrecv.Pool, "rmm": sendrecv.Pool,
	"device": sendrecv.Device,
}

var backends = map[string]string{
	"ucp-async": transport.UCX, "ucp-core": transport.UCX, "ucxx-async": transport.UCX, "ucxx-core": transport.UCX,
	"tornado": transport.TCP, "asyncio": transport.TCP, "socket": transport.TCP,
}

func lookUp(meanings map[string]string, word string) (string, error) {
	if meaning, ok := meanings[strings.ToLower(word)]; ok {
		return meaning, nil
	}
	return "", fmt.Errorf("want one of %s", strings.Join(slices.Sorted(maps.Keys(meanings)), ", "))
}

// parseSizes reads a comma-separated list of sizes and of doubling ranges
// FROM:TO. A size that stands twice is measured once.
func parseSizes(text string) ([]int64, error) {
	var sizes []int64
	for item := range strings.SplitSeq(text, ",") {
		if len(sizes) > 0 && len(item) >= 3 && item[0] == '0' && strings.Trim(item[:3], "0123456789") == "" {
			return nil, errors.New("commas separate sizes; write a million as 1000000, 1_000_000 or 1MB")
		}
		first, last, isRange := strings.Cut(item, ":")
		if !isRange {
			last = first
		}
		from, fromErr := cli.ParseSize(first)
		to, toErr := cli.ParseSize(last)
		if err := cmp.Or(fromErr, toErr); err != nil {
			return nil, fmt.Errorf("%w, a list such as 8,1MiB, or a range such as 8:1GiB", err)
		}
		if from > to {
			return nil, fmt.Errorf("the range %s runs backwards; put the smaller size first", item)
		}
		for size := from; ; size = max(2*size, 1) {
			if !slices.Contains(sizes, size) {
				sizes = append(sizes, size)
			}
			if size > to/2 || to == 0 {
				break
			}
		}
	}
	return sizes, nil
}

// parseCPUs reads a list of CPUs, or ucx-py's -1 for none.
func parseCPUs(text string) ([]int, error) {
	if text == "-1" {
		return nil, nil
	}
	return affinity.Parse(text)
}
