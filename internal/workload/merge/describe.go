package merge

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/shufflebench/shufflebench/internal/collective"
	"github.com/shufflebench/shufflebench/internal/harness"
	"github.com/shufflebench/shufflebench/report"
	"github.com/shufflebench/shufflebench/shuffle"
)

// describe gathers the figures of the run. It releases the inputs and the last
// result, to time the plain copies in their place.
func (w *Worker) describe(samples *harness.Samples) (report.Run, error) {
	account := w.account()
	var traffic []harness.Traffic
	for _, l := range w.result.Links {
		traffic = append(traffic, harness.Traffic{Peer: l.Peer, Sent: l.Sent, Received: l.Received})
	}
	w.result.Release()
	var inputBytes int64
	for _, input := range w.inputs {
		inputBytes += input.Bytes()
		input.Release()
	}
	ceilings, err := w.ceilings(traffic, inputBytes)
	if err != nil {
		return report.Run{}, err
	}
	inputCopy, err := w.inputCopy(inputBytes)
	if err != nil {
		return report.Run{}, err
	}
	allInputBytes, err := collective.AllGather(w.Group, inputBytes)
	if err != nil {
		return report.Run{}, err
	}
	run, err := w.Describe(account, samples)
	if err != nil {
		return report.Run{}, err
	}

	run.Benchmark, run.Phases = report.Merge, samples.Slowest
	run.InputBytes, run.Ceilings, run.InputCopy = harness.AddBytes(allInputBytes...), ceilings, inputCopy
	for _, rank := range run.Ranks {
		if w.spec.ShuffleOnly {
			run.Rows += rank.ReceivedRows
		} else {
			run.Rows += rank.OutputRows
		}
	}
	if warning := littleTraffic(run); warning != "" && !w.spec.Broadcast && !w.spec.BloomFilter {
		run.Warnings = append(run.Warnings, warning)
	}
	return run, nil
}

// littleTraffic warns of a shuffle by hash that sent under half of what it sends
// of rows that lie anywhere, where there are too many rows for that to be chance.
func littleTraffic(run report.Run) string {
	var sent, rows int64
	for _, rank := range run.Ranks {
		sent, rows = sent+cmp.Or(rank.UncompressedBytes, rank.SentBytes), rows+rank.InputRows
	}
	share, usual := float64(sent)/float64(max(run.InputBytes, 1)), 1-1/float64(run.Workers)
	if rows < 1000 || share >= usual/2 {
		return ""
	}
	return fmt.Sprintf("only %.0f%% of the input changed ranks, where %.0f%% is usual: "+
		"it was already placed by this hash, as --output leaves it, "+
		"so the times say little about the exchange", 100*share, 100*usual)
}

// account returns this rank's own figures. Rows and bytes are the same in every iteration, but for
// the slight effect that the order of rows has on compression, so the last one stands for all.
func (w *Worker) account() harness.Account {
	stats := w.pool.Stats()
	a := harness.Account{Rank: report.Rank{
		InputRows:    rows(w.inputs...),
		ReceivedRows: w.receivedRows,
		OutputRows:   rows(w.result.Output...),
		JoinMethod:   w.result.Method,
		BuildSide:    map[shuffle.Side]string{shuffle.Left: "left", shuffle.Right: "right"}[w.result.Build],
		ExchangeNS:   w.exchangeNS,
		ExposedNS:    w.exposedNS,
		FilterBytes:  w.result.FilterBytes,
		FilteredRows: w.result.FilteredRows,
		PeakBytes:    stats.Peak,
		EngineBytes:  w.engine.OwnBytes(),
		PoolBytes:    stats.Reserved,
		LimitBytes:   w.spec.DeviceLimit,
	}}
	if w.Device == nil {
		a.Rank.Threads = w.Threads
	}
	if w.spill != nil {
		a.Rank.Rounds = w.options.Rounds
		a.Rank.SpilledBytes, a.Rank.LoadedBytes = w.result.SpilledBytes, w.result.LoadedBytes
	}
	if w.Settings.NoPool {
		w.Warnf("with --disable-rmm-pool, the times include allocating, mapping and freeing every buffer")
	}
	if w.linkNS == nil {
		w.Warnf("the times of single pairs were not kept: there were more than %d", harness.MaxSamples)
	}
	for i, traffic := range w.result.Links {
		a.Rank.SentBytes += traffic.Sent
		a.Rank.ReceivedBytes += traffic.Received
		link := w.Link(traffic.Peer, w.Group.Rank())
		link.Bytes = traffic.Received
		if w.linkNS != nil && harness.TellsPairsApart(link, w.Group.Size()) && !slices.Contains(w.linkNS[i], 0) {
			link.NS = w.linkNS[i]
		}
		a.Links = append(a.Links, link)
	}
	if w.spec.Compress {
		a.Rank.UncompressedBytes = a.Rank.SentBytes + w.result.SavedBytes
	}
	return a
}

// ceilings times a plain copy of what the exchange sent, so that caches and fixed
// costs favour neither; for a lone worker, of its input. A job that spills also
// gets a copy from pinned memory to the GPU.
func (w *Worker) ceilings(traffic []harness.Traffic, input int64) (ceilings []report.Ceiling, err error) {
	if w.Group.Size() > 1 {
		// The input bounds the copy, since a broadcast sends the same bytes many times.
		ceilings, err = w.Ceilings(traffic, w.pool, input, w.Threads)
	} else {
		ceilings = make([]report.Ceiling, 1)
		ceilings[0], err = w.PoolCeiling(w.LocalMedium(), w.pool, w.pool, input, w.Threads)
	}
	if err != nil {
		return nil, err
	}
	if w.spill != nil {
		pinned, err := w.PoolCeiling(report.HostDevice, w.pool, w.spill, min(input, w.spec.DeviceLimit/2), w.Threads)
		if err != nil {
			return nil, err
		}
		ceilings = append(ceilings, pinned)
	}
	return slices.DeleteFunc(ceilings, func(c report.Ceiling) bool { return c.Bytes == 0 }), nil
}

// inputCopy times a plain copy of the input, where that is not among the ceilings already.
func (w *Worker) inputCopy(input int64) (*report.Ceiling, error) {
	if w.Group.Size() == 1 {
		return nil, nil
	}
	c, err := w.PoolCeiling(w.LocalMedium(), w.pool, w.pool, input, w.Threads)
	if err != nil || c.Bytes == 0 {
		return nil, err
	}
	return &c, nil
}
