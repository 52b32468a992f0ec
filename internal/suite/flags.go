package suite

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// reservedFlags are those that a flags table must leave to the suite, with the reason.
var reservedFlags = map[string]string{
	"json":        "the suite sets it, to collect each launch's results",
	"server-file": "the suite sets it for a launcher that starts the ranks",
	"num-workers": "the suite sets it; use the key workers, which a launcher sees too",
}

var flagName = regexp.MustCompile(`^[a-z][a-z0-9_-]+$`)

// canonical spells a flag's name one way, since the benchmarks take _ for -.
func canonical(name string) string { return strings.ReplaceAll(name, "_", "-") }

// joinedFlag writes --name=value. That form suits a switch as well as a flag with
// a value, so the suite need not know which this is, nor its default.
func joinedFlag(name string) setter {
	return func(c *Case, value string) error {
		c.Args = append(c.Args, "--"+name+"="+value)
		return nil
	}
}

// checkFlags refuses a name in the flags table that is no flag's, or not the user's to set.
func (t table) checkFlags() error {
	for _, name := range slices.Sorted(maps.Keys(t.Flags)) {
		if !flagName.MatchString(name) {
			return fmt.Errorf("%q is not the name of a flag; give its long name without the dashes in front", name)
		}
		if reason, reserved := reservedFlags[canonical(name)]; reserved {
			return fmt.Errorf("%s cannot be given here: %s", name, reason)
		}
	}
	return nil
}

// checkRepeats refuses a case whose arguments set a flag of the flags table twice.
// The later would win, and the case's name could then show a value that never ran.
// It knows flags only by their full names.
func (t table) checkRepeats(c Case) error {
	times := map[string]int{}
	for _, arg := range c.Args {
		if flag, ok := strings.CutPrefix(arg, "--"); ok {
			name, _, _ := strings.Cut(flag, "=")
			times[canonical(name)]++
		}
	}
	for _, name := range slices.Sorted(maps.Keys(t.Flags)) {
		if times[canonical(name)] > 1 {
			return fmt.Errorf("--%s is given twice; set it in only one of flags, args and the case's other keys", name)
		}
	}
	return nil
}
