package released

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// A flag is one entry of a release's help.
type flag struct {
	// names begins with the flag's own name, and goes on with its aliases.
	names      []string
	short      string
	takesValue bool
}

// unlisted holds the flags of ucx-py that both benchmarks accept and ignore.
var unlisted = []flag{
	{names: []string{"collect-garbage"}}, {names: []string{"report-gil-contention"}},
	{names: []string{"asyncio-wait"}}, {names: []string{"progress-mode"}, takesValue: true},
}

var (
	entry = regexp.MustCompile(`(?m)^  (?:-(\w),|   ) --([a-z-]+)( [A-Z])?(.*(?:\n {30,}.*)*)`)
	also  = regexp.MustCompile(`;\s+also\s+(--[a-z-]+(?:,\s+--[a-z-]+)*)$`)
)

func parseHelp(help string) (flags []flag) {
	for _, m := range entry.FindAllStringSubmatch(help, -1) {
		f := flag{names: []string{m[2]}, short: m[1], takesValue: m[3] != ""}
		if aliases := also.FindStringSubmatch(m[4]); aliases != nil {
			f.names = append(f.names, strings.Fields(strings.NewReplacer("--", "", ",", "").Replace(aliases[1]))...)
		}
		flags = append(flags, f)
	}
	return flags
}

// spellings returns all that meant f among flags: its letter, its names, and each
// abbreviation of those that began no other flag's name.
func (f flag) spellings(flags []flag) (all []string) {
	if f.short != "" {
		all = append(all, "-"+f.short)
	}
	for _, name := range f.names {
		all = append(all, "--"+name, "--"+strings.ReplaceAll(name, "-", "_"))
		for length := 1; length < len(name); length++ {
			prefix := name[:length]
			ambiguous := slices.ContainsFunc(flags, func(other flag) bool {
				return other.names[0] != f.names[0] &&
					slices.ContainsFunc(other.names, func(s string) bool { return strings.HasPrefix(s, prefix) })
			})
			if !ambiguous {
				all = append(all, "--"+prefix)
			}
		}
	}
	return slices.Compact(all)
}

// A spelling's meaning shows in the refusal of a bad value, which gives the flag's
// full name. Every flag refuses either an empty value or an open bracket.
func TestFlagsAndTheirAbbreviationsKeepTheirMeaning(t *testing.T) {
	for _, path := range stored(t, "flags/*.txt") {
		t.Run(path, func(t *testing.T) {
			t.Parallel()
			name := strings.TrimSuffix(filepath.Base(path), ".txt")
			command := strings.Fields(strings.Replace(name, "shufflebench-", "shufflebench ", 1))
			flags := parseHelp(beside(t, path, ".txt"))
			if len(flags) < 3 {
				t.Fatalf("found only %v", flags)
			}
			if len(command) == 1 {
				flags = append(flags, unlisted...)
			}
			for _, f := range flags {
				// With no value, only a switch gets as far as the version.
				_, status := call(slices.Concat(command, []string{"--version", "--" + f.names[0]})...)
				if (status != 0) != f.takesValue {
					t.Errorf("--%s alone ends with status %d", f.names[0], status)
				}
				for _, spelling := range f.spellings(flags) {
					bad := []string{spelling + "=(", spelling + "=", "--version"}
					if f.takesValue {
						bad = []string{spelling, "(", spelling, "", "--version"}
					}
					output, status := call(slices.Concat(command, bad)...)
					anyValue := f.names[0] == "progress-mode" && status == 0
					if !anyValue && !strings.Contains(output, ": --"+f.names[0]+` "`) {
						t.Errorf("%s no longer means --%s: %s", spelling, f.names[0], output)
					}
				}
			}
		})
	}
}
