package publish_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/shufflebench/shufflebench/report"
	"github.com/shufflebench/shufflebench/report/internal/fixture"
)

func TestTheSentenceClaimsOnlyWhatTheLaunchesShow(t *testing.T) {
	type runs = [][]report.Run
	const (
		tie     = " (within the noise, or under 5.0% apart)."
		half    = "takes 0.500 times as long as plain (0.496 to 0.504)"
		noPlain = " There is no result of the plain variant, so nothing shows whether any flag pays."
		rest    = "of the variants that did not fail, "
	)
	noisy := func(letters string, ms float64) []report.Run {
		return taking(letters, ms-3, ms-2, ms-1, ms, ms+1, 150, 160, 170)
	}
	noise := func(times string) string {
		return " Launches of one variant differ by up to " + times + " times, " +
			"which can hide a real gain; a quieter machine would tell more."
	}
	with := func(edit func(*report.Run), all ...[]report.Run) runs {
		return runs{edited(slices.Concat(all...), edit)}
	}
	later := func(by time.Duration, some []report.Run) []report.Run {
		return edited(some, func(r *report.Run) { r.Started = r.Started.Add(by) })
	}
	for name, c := range map[string]struct {
		runs runs
		want string // all that stands between the link and the table
	}{
		"one of two wins": {runs{around("", 100), around("C", 50)}, "--compress wins: it " + half + "."},
		"one of three wins": {runs{around("", 100), around("BC", 50), around("F", 80)},
			"--batches 4 --compress wins: it " + half + ", and beats the runner-up, --bloom-filter."},
		"none pays": {runs{around("", 100), around("C", 200), around("F", 300)},
			"plain wins and no flag pays: the runner-up, --compress, takes 2.00 times as long as plain (1.99 to 2.01)."},
		"level with the runner-up": {runs{around("", 100), around("C", 50), around("BC", 50.1)},
			"no single variant wins: --compress has the lowest time and beats plain, since it " + half +
				", but cannot be told from --batches 4 --compress" + tie},
		"level with a noisy third": {runs{around("", 100), around("C", 50), around("B", 60), taking("F", 30, 35, 40, 70, 75, 80, 85, 90)},
			"no single variant wins: --compress has the lowest time and beats plain, since it " + half +
				", but cannot be told from --bloom-filter" + tie + noise("3.0")},
		"level with plain in the noise": {runs{around("", 100), noisy("C", 70)},
			"no flag is shown to pay: --compress has the lowest time, but cannot be told from plain" + tie + noise("2.5")},
		"a lucky median under changing load": {
			runs{taking("", 22, 22, 22, 43, 43, 43, 43, 43), taking("C", 27, 27, 27, 27, 54, 54, 54, 54)},
			"no flag is shown to pay: none beats plain, and the noise leaves open which is fastest." + noise("2.0")},
		"surely faster, but under the floor": {runs{around("", 100), around("C", 97)},
			"no flag is shown to pay: --compress has the lowest time, but cannot be told from plain" + tie},
		"the suite's floor": {with(func(r *report.Run) { r.Limits.Floor = 0.02 }, around("", 100), around("C", 97)),
			"--compress wins: it takes 0.970 times as long as plain (0.963 to 0.977)."},
		"plain is first, but not clearly": {runs{around("", 100), around("C", 101), around("F", 200)},
			"no flag is shown to pay: plain has the lowest time, but cannot be told from --compress" + tie},
		"a long tie still names plain": {
			runs{around("B", 100), around("C", 100.1), around("F", 100.2), around("BC", 100.3), around("BF", 100.4), around("", 101)},
			"no flag is shown to pay: --batches 4 has the lowest time, but cannot be told from " +
				"plain, --compress, --bloom-filter and 2 others" + tie},
		"only a slower one surely pays": {runs{around("", 100), noisy("C", 70), around("F", 80)},
			"no single variant wins: plain is beaten by --bloom-filter, but --compress has the lowest time and " +
				"cannot be told from plain and --bloom-filter" + tie + noise("2.5")},
		"too few launches": {runs{around("", 100), around("C", 10)[:3]},
			"there are too few launches to tell which variant wins: each needs at least 4, and --compress has 3."},
		"just enough launches": {runs{taking("", 100, 100.1, 100.2, 100.3), taking("C", 50, 50.1, 50.2, 50.3)},
			"--compress wins: it takes 0.501 times as long as plain (0.499 to 0.503)."},
		"more variants need more launches": {runs{around("", 100)[:4], around("C", 10), around("F", 50)},
			"there are too few launches to tell which variant wins: each needs at least 5, and plain has 4."},
		"no plain": {runs{around("C", 50), around("F", 80)},
			"--compress is the fastest of these, and beats the runner-up, --bloom-filter." + noPlain},
		"no plain, and level": {runs{around("C", 50), around("F", 50.1)},
			"no single variant wins: --compress has the lowest time, but cannot be told from --bloom-filter" + tie + noPlain},
		"one failed": {runs{around("", 100), around("C", 50), failing("BF")},
			rest + "--compress wins: it " + half + ". Left out because a launch failed: --batches 4 --bloom-filter."},
		"the fastest failed at last": {runs{around("", 100), around("C", 50), around("F", 10), later(time.Minute, failing("F"))},
			rest + "--compress wins: it " + half + ". Left out because a launch failed: --bloom-filter."},
		"the only other was not verified": {runs{around("", 100), edited(taking("C", 1), func(r *report.Run) { r.Verified = false })},
			rest + "there are not two to compare. Left out because a launch failed: --compress."},
		"plain failed": {runs{failing(""), around("C", 50), around("F", 80)},
			rest + "--compress is the fastest of these, and beats the runner-up, --bloom-filter. " +
				"Left out because a launch failed: plain." + noPlain},
		"a failure of yesterday": {runs{later(-24*time.Hour, failing("C")), around("", 100), around("C", 50)},
			"--compress wins: it " + half + "."},
		"one after the other": {runs{around("", 100), later(time.Minute, around("C", 50))},
			"--compress wins: it " + half + ". The variants were not launched in turns, as a suite launches them, " +
				"so a change in the machine's load can pass for a difference."},
	} {
		_, text, _ := strings.Cut(section(t, c.runs...), "On this link (tcp, network), ")
		if got, _, _ := strings.Cut(text, " | variant"); got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, c.want)
		}
	}
}

func TestLoopbackIsNotPassedOffAsANetwork(t *testing.T) {
	expect(t, section(t, edited(slices.Concat(around("", 100), around("C", 50)), func(r *report.Run) {
		r.Links[0].Medium, r.Links[1].Medium = report.Loopback, report.Loopback
	})), "On this link (tcp, loopback), --compress wins", "a network may give another answer")
}

func TestNothingWinsWithOneWorker(t *testing.T) {
	packed := fixture.HostMerge(1)
	packed.Params["compress"] = "true"
	random := fixture.Random(1)
	expect(t, section(t, fixture.Launches(random, fixture.HostMerge(1), 8, 1, 0.01), fixture.Launches(random, packed, 8, 0.5, 0.01)),
		"One worker sends nothing, so the flags have no effect and no variant wins. |")
}

func TestFlagsThatDoNothingSeldomSeemToPay(t *testing.T) {
	const trials = 200
	random, claims := fixture.Random(1), 0
	for range trials {
		var runs []report.Run
		for _, letters := range []string{"", "C", "F", "FC", "B", "BC", "BF", "BFC"} {
			runs = append(runs, fixture.Launches(random, taking(letters, 100)[0], 8, 1, 0.2)...)
		}
		if text := section(t, runs); !strings.Contains(text, "no flag is shown to pay") && !strings.Contains(text, "plain wins") {
			claims++
		}
	}
	if claims > trials/20 {
		t.Errorf("%d of %d reports say that a flag pays", claims, trials)
	}
}
