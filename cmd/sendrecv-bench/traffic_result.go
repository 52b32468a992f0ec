package main

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/shufflebench/shufflebench/internal/harness"
	"github.com/shufflebench/shufflebench/internal/workload/sendrecv"
	"github.com/shufflebench/shufflebench/report"
)

const oneMerge = "save the one merge to replay with merge-bench --json FILE"

// decodeResult returns the exchange of the merges in a result file: that of the
// first, provided that the others agree with it.
func (f *trafficFile) decodeResult(text io.Reader) (sendrecv.Traffic, error) {
	runs, err := report.Decode(text)
	if err != nil {
		return nil, err
	}
	var traffic sendrecv.Traffic
	var first int
	var passedOver []string
	var varies bool
	for i := range runs {
		if why := whyNoExchange(&runs[i]); why != "" {
			if !slices.Contains(passedOver, why) {
				passedOver = append(passedOver, why)
			}
			continue
		}
		next, err := exchangeOf(&runs[i])
		switch {
		case err != nil:
			return nil, fmt.Errorf("run %d: %w; %s", i+1, err, oneMerge)
		case traffic == nil:
			traffic, first = next, i
		case sameTraffic(traffic, next, equal):
		case compressed(&runs[first]) && compressed(&runs[i]) && sameTraffic(traffic, next, nearlyEqual):
			varies = true
		default:
			return nil, fmt.Errorf("its merges have different exchanges, such as %s and %s; %s",
				describeRun(runs, first), describeRun(runs, i), oneMerge)
		}
	}
	switch others := strings.Join(passedOver, ", "); {
	case len(runs) == 0:
		return nil, errors.New("it holds no runs; " + oneMerge)
	case traffic == nil:
		return nil, fmt.Errorf("it holds no exchange to replay, only %s; "+
			"save a merge of 2 or more workers with merge-bench --json FILE", others)
	case others != "":
		f.warnf("the exchange is that of %s; passed over were %s", describeRun(runs, first), others)
	}
	if varies {
		f.warnf("its compressed merges sent slightly different bytes; the exchange is that of %s",
			describeRun(runs, first))
	}
	return traffic, nil
}

// whyNoExchange names the kind of a run that has no exchange to replay, and is empty for one that has.
func whyNoExchange(r *report.Run) string {
	switch {
	case r.Benchmark != report.Merge:
		return "runs of " + r.Benchmark + "-bench"
	case r.Failed():
		return "failed merges"
	case r.Engine != nil:
		return "merges by another engine (which records no links)"
	case r.Workers == 1:
		return "merges on one worker"
	case len(r.Links) == 0:
		return "merges with no links"
	}
	return ""
}

// exchangeOf returns the bytes of a run's links. Decode has checked their ranks.
func exchangeOf(r *report.Run) (sendrecv.Traffic, error) {
	if r.Workers > harness.MaxWorkers {
		return nil, fmt.Errorf("it has %d workers, and the most is %d", r.Workers, harness.MaxWorkers)
	}
	traffic := make(sendrecv.Traffic, r.Workers)
	for from := range traffic {
		traffic[from] = make([]int64, r.Workers)
	}
	for _, l := range r.Links {
		if l.Bytes < 0 || traffic[l.From][l.To] != 0 {
			return nil, fmt.Errorf("the link from rank %d to rank %d has negative bytes or stands twice", l.From, l.To)
		}
		traffic[l.From][l.To] = l.Bytes
	}
	return traffic, nil
}

func sameTraffic(a, b sendrecv.Traffic, same func(x, y int64) bool) bool {
	return slices.EqualFunc(a, b, func(x, y []int64) bool { return slices.EqualFunc(x, y, same) })
}

func equal(x, y int64) bool { return x == y }

// nearlyEqual allows for compression: rows lie in another order in each launch, and
// compress a little differently. That is 1%, or a few bytes of a small message.
func nearlyEqual(x, y int64) bool { return max(x, y)-min(x, y) <= max(x/100, y/100, 64) }

func compressed(r *report.Run) bool {
	return slices.ContainsFunc(r.Ranks, func(k report.Rank) bool { return k.UncompressedBytes > 0 })
}

func describeRun(runs []report.Run, i int) string {
	r := &runs[i]
	var sent int64
	for _, l := range r.Links {
		sent = harness.AddBytes(sent, l.Bytes)
	}
	text := fmt.Sprintf("%s among %d workers", harness.FormatBytes(sent), r.Workers)
	if r.Case != "" {
		text = r.Case + ", " + text
	}
	return fmt.Sprintf("run %d (%s)", i+1, text)
}
