package cli

import "testing"

const refused = -1

func checkParser(t *testing.T, parse func(string) (int64, error), cases map[string]int64) {
	t.Helper()
	for text, want := range cases {
		got, err := parse(text)
		if err != nil {
			got = refused
		}
		if got != want {
			t.Errorf("%q: got %d (%v), want %d", text, got, err, want)
		}
	}
}

func TestParseCount(t *testing.T) {
	checkParser(t, ParseCount, map[string]int64{
		"0": 0, "1000000": 1e6, "1_000_000": 1e6, "1e6": 1e6, "2.5E6": 2.5e6, "010": 10, " 7 ": 7,
		"9007199254740993": 1<<53 + 1, "9223372036854775807": 1<<63 - 1,
		"": refused, "-1": refused, "1.5": refused, "1e-1": refused, "1,000": refused, "0x10": refused, "1M": refused,
		"1__0": refused, "NaN": refused, "1/1": refused, "9223372036854775808": refused, "1e999999999": refused,
	})
}

func TestParseSize(t *testing.T) {
	checkParser(t, ParseSize, map[string]int64{
		"0": 0, "2097152": 2 << 20, "10 Mb": 1e7, "1GB": 1e9, "8MiB": 8 << 20, "1.5gib": 3 << 29, "5000M": 5e9,
		"1e9": 1e9, "1_024 B": 1024, "4.35 kB": 4350, "1EB": 1e18,
		"": refused, "MB": refused, "-1GB": refused, "0.8": refused, "1,5GB": refused, "3 bananas": refused, "8EiB": refused,
	})
}
