package gate_test

import (
	"testing"

	"github.com/shufflebench/shufflebench/report"
	"github.com/shufflebench/shufflebench/report/gate"
	"github.com/shufflebench/shufflebench/report/internal/fixture"
)

func TestAHiddenExchangeIsNotBlamed(t *testing.T) {
	base, slow := fixture.Batched(fixture.Merge(2)), fixture.Batched(fixture.Merge(2))
	delay(&slow, 3)
	slow.Phases[2].NS = fixture.Ramp(20, 6e6) // busy for longer than the join was delayed, but all hidden
	expect(t, gate.Compare(ten(1, base, 1), ten(2, slow, 1), gate.Options{}), 1, gate.Regressed, "in the join phase")
	expect(t, comparePairs(11, base, slow, 1), 1, gate.Regressed, "in the join phase")
}

func TestAnExchangeThatIsNoLongerHiddenIsBlamed(t *testing.T) {
	base, slow := fixture.Batched(fixture.Merge(2)), fixture.Batched(fixture.Merge(2))
	slow.WallNS, slow.Ranks[1].ExposedNS = fixture.Ramp(20, 11.5e6), slow.Ranks[1].ExchangeNS
	expect(t, gate.Compare(ten(1, base, 1), ten(2, slow, 1), gate.Options{}), 1, gate.Regressed,
		"in the exchange phase (510 µs to 2.04 ms not hidden)")
	expect(t, comparePairs(11, base, slow, 1), 1, gate.Regressed, "in the exchange phase (510 µs to 2.0")
}

func TestAPhaseThatOnlyOneSideHasIsNamed(t *testing.T) {
	plain, filtered := named("m", fixture.Merge(2)), named("m", fixture.Filtered(fixture.Merge(2)))
	filtered.WallNS, filtered.Phases[0] = fixture.Ramp(20, 13e6), report.Phase{Name: "filter", NS: fixture.Ramp(20, 3e6)}
	expect(t, comparePairs(11, plain, filtered, 1), 1, gate.Regressed, "in the filter phase")
	expect(t, comparePairs(11, filtered, plain, 1), 0, gate.Improved, "in the filter phase")
}
