package main

import (
	"os"
	"testing"
)

func TestAcceptReplacesTheBaselineWholeOrInPart(t *testing.T) {
	workspace(t, "launches = 6", "a", "b", "4")
	expectStatus(t, t.Context(), "run s.toml --bin fast --only =a --json first.json", 0)
	expectStatus(t, t.Context(), "run s.toml --bin slow --json tonight.json", 4)
	expectStatus(t, t.Context(), "accept first.json baseline.json", 0, `accepted "merge/keys=a"`)

	writeFile(t, "notes.json", `{"mine": true}`)
	for line, want := range map[string]string{
		"accept tonight.json":                        "RESULT and BASELINE",
		"accept tonight.json baseline.json":          "merge/keys=4 failed (merge-bench: it broke)",
		"accept tonight.json baseline.json --only x": "matches no case",
		"accept first.json notes.json":               "delete it first",
		"accept first.json fast":                     "it is a folder",
		"accept first.json first.json":               "part of both",
	} {
		expectStatus(t, t.Context(), line, 2, want)
	}
	if notes, _ := os.ReadFile("notes.json"); string(notes) != `{"mine": true}` || len(stored(t, "baseline.json")) != 6 {
		t.Error("a refusal changed a file")
	}

	expectStatus(t, t.Context(), "accept tonight.json slow.json --only =[ab]", 0)
	expectStatus(t, t.Context(), "compare baseline.json slow.json --allow-new --last 3", 1, "1 regressed, 1 new")
	expectStatus(t, t.Context(), "accept tonight.json baseline.json --only =b", 0)
	expectStatus(t, t.Context(), "compare baseline.json slow.json", 1, "1 regressed, 1 unchanged")
	expectStatus(t, t.Context(), "accept first.json baseline.json", 0)
	expectStatus(t, t.Context(), "compare baseline.json first.json", 0, "Passed: 1 unchanged")
}

func TestABrokenLimitIsStatusOne(t *testing.T) {
	workspace(t, "launches = 2\n[[case]]\nname = 'node'\nbenchmark = 'merge'\nmax-time = '11ms'\nenv = { SLOW = ['', 1] }", "a")
	const breach = "node/SLOW=1: time is 12.0 ms, over its max-time of 11.0 ms"
	expectStatus(t, t.Context(), "run s.toml --bin fast --json r.json --only SLOW=$ --label n7", 0)
	if run := stored(t, "r.json")[0]; run.Label != "n7" {
		t.Errorf("stored %+v", run)
	}
	expectStatus(t, t.Context(), "run s.toml --bin fast --json r.json", 1, breach)
	expectStatus(t, t.Context(), "compare r.json r.json", 1, breach)
	expectStatus(t, t.Context(), "gate s.toml --bin fast --only SLOW=1", 1, breach)
}
