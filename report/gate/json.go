package gate

import (
	"encoding/json"
	"io"
	"math"
	"slices"
)

// The verdict as JSON. docs/reference/gate.md describes the fields, and scripts rely on them.
type (
	jsonComparison struct {
		Verdict Verdict    `json:"verdict"`
		Status  int        `json:"status"`
		Floor   float64    `json:"floor"`
		Cases   []jsonCase `json:"cases"`
	}
	jsonCase struct {
		Name         string      `json:"name"`
		Verdict      Verdict     `json:"verdict"`
		Reason       string      `json:"reason,omitempty"`
		Floor        float64     `json:"floor,omitempty"`
		BaseLaunches int         `json:"base_launches"`
		NewLaunches  int         `json:"new_launches"`
		Pairs        int         `json:"pairs,omitempty"`
		Whole        string      `json:"whole,omitempty"`
		Time         *jsonMetric `json:"time,omitempty"`
		PeakMemory   *jsonMetric `json:"peak_memory,omitempty"`
		Phase        string      `json:"phase,omitempty"`
		Differences  []string    `json:"differences,omitempty"`
		Command      []string    `json:"command,omitempty"`
	}
	jsonMetric struct {
		Verdict Verdict  `json:"verdict"`
		Base    float64  `json:"base"`
		New     float64  `json:"new"`
		Ratio   float64  `json:"ratio"`
		Low     *float64 `json:"low"`
		High    *float64 `json:"high"`
	}
)

func (c *Comparison) printJSON(w io.Writer) error {
	out := jsonComparison{Verdict: Inconclusive, Status: c.ExitStatus(), Floor: c.Floor, Cases: []jsonCase{}}
	// Backwards, so that the worst of the cases which decide the status has the last word.
	for _, one := range slices.Backward(c.Cases) {
		if one.status() == out.Status {
			out.Verdict = one.Verdict
		}
	}
	for _, one := range c.Cases {
		j := jsonCase{
			Name: one.Name, Verdict: one.Verdict, Reason: one.Reason, Floor: one.floor,
			BaseLaunches: one.BaseLaunches, NewLaunches: one.NewLaunches, Pairs: one.pairs, Whole: one.whole,
			Phase: one.Phase, Differences: one.Differences, Command: one.Command,
		}
		for _, m := range one.shown() {
			metric := &jsonMetric{Verdict: m.Verdict, Base: m.Base, New: m.New, Ratio: m.Ratio}
			if !math.IsInf(m.High, 1) {
				metric.Low, metric.High = &m.Low, &m.High
			}
			if m.Name == Time {
				j.Time = metric
			} else {
				j.PeakMemory = metric
			}
		}
		out.Cases = append(out.Cases, j)
	}
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(out)
}
