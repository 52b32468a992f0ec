package cli

import (
	"fmt"
	"strings"

	"github.com/shufflebench/shufflebench/report"
)

// A Setting is what a flag contributes to a run's params, by which unlike runs are kept
// apart. To define a flag is to make it one: unless its definition says otherwise, a run
// records it when it differs from its default. So a new flag cannot be forgotten, and
// does not change the cases of files that were saved before it.
type Setting struct {
	text     func() string
	initial  string
	recorded func(*report.Run) bool
}

// newSetting reads *p only after the command has settled it, so all the spellings of
// one value give one text.
func newSetting[T any](f *Flags, name string, p *T) *Setting {
	s := &Setting{}
	s.recorded = func(*report.Run) bool { return s.text() != s.initial }
	f.settings[name] = s.As(func() string {
		if list, ok := any(*p).([]string); ok {
			return strings.Join(list, ",")
		}
		return fmt.Sprint(*p)
	})
	return s
}

// As words the value. Call it while the flag still has its default.
func (s *Setting) As(text func() string) *Setting {
	s.text, s.initial = text, text()
	return s
}

// When records the flag, default or not, in exactly the runs for which holds is true.
func (s *Setting) When(holds func(*report.Run) bool) { s.recorded = holds }

// Always records the flag even at its default.
func (s *Setting) Always() { s.When(func(*report.Run) bool { return true }) }

// NoParam keeps a flag out of the params. It is for one that does not change the work,
// such as a path for results, or whose effect a run states elsewhere, as it does its workers.
func (s *Setting) NoParam() { s.When(func(*report.Run) bool { return false }) }

// Params returns the settings that define a run's workload, by flag name.
func (f *Flags) Params(run *report.Run) map[string]string {
	params := map[string]string{}
	for name, s := range f.settings {
		if s.recorded(run) {
			params[name] = s.text()
		}
	}
	return params
}
