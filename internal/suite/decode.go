package suite

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

// file is the top level of a suite file.
type file struct {
	Launches *int    `toml:"launches"`
	Launcher any     `toml:"launcher"`
	Limit    string  `toml:"launch-limit"`
	Tables   []table `toml:"case"`
}

// decode reads a suite file's keys, and refuses those that mean nothing.
//
// The axes come from the table of benchmarks and so have no struct fields. The
// strict pass, which alone knows a key's line, reports them as unknown; a second
// pass collects their values.
func decode(text []byte) (f file, err error) {
	text = bytes.TrimPrefix(text, []byte("\ufeff"))
	err = toml.NewDecoder(bytes.NewReader(text)).DisallowUnknownFields().Decode(&f)
	strict, ok := errors.AsType[*toml.StrictMissingError](err)
	if !ok {
		return f, err
	}
	var loose struct {
		Tables []map[string]any `toml:"case"`
	}
	var top map[string]any
	if err := errors.Join(toml.Unmarshal(text, &loose), toml.Unmarshal(text, &top)); err != nil {
		return f, err
	}
	// The decoder ignores the case of a struct's keys, so the axes do too.
	axes := axisKeys()
	isAxis := func(key string) bool { return slices.Contains(axes, strings.ToLower(key)) }
	strict.Errors = slices.DeleteFunc(strict.Errors, func(unknown toml.DecodeError) bool {
		key := unknown.Key()
		if len(key) == 1 { // the decoder leaves "case" out of the keys of an inline table
			return isAxis(key[0]) && top[key[0]] == nil
		}
		return len(key) == 2 && strings.EqualFold(key[0], "case") && isAxis(key[1])
	})
	if len(strict.Errors) > 0 {
		return f, strict
	}
	for i, values := range loose.Tables {
		f.Tables[i].axisValues = map[string]any{}
		for _, key := range slices.Sorted(maps.Keys(values)) {
			if isAxis(key) {
				f.Tables[i].axisValues[strings.ToLower(key)] = values[key]
			}
		}
	}
	return f, nil
}

// goField matches the decoder's name for where a value was to go.
var goField = regexp.MustCompile(`(struct field )?suite\.\w+\.\w+ of type `)

// located adds the line to a decoding error, and the keys that would be right.
func located(path string, err error) error {
	if strict, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		var problems []error
		for _, unknown := range strict.Errors {
			line, _ := unknown.Position()
			key, known := unknown.Key(), "a suite's keys are "+keys[file]()
			if len(key) > 1 && key[0] == "case" {
				key, known = key[1:], "a case's keys are "+keys[table]()+" (any other flag goes in flags or args)"
			}
			problems = append(problems,
				fmt.Errorf("%s:%d: unknown key %q; %s", path, line, strings.Join(key, "."), known))
		}
		return errors.Join(problems...)
	}
	if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := syntax.Position()
		return fmt.Errorf("%s:%d: %s",
			path, line, goField.ReplaceAllString(strings.TrimPrefix(syntax.Error(), "toml: "), ""))
	}
	return fmt.Errorf("%s: %w", path, err)
}

func keys[T any]() string {
	var names []string
	for field := range reflect.TypeFor[T]().Fields() {
		if field.IsExported() {
			names = append(names, field.Tag.Get("toml"))
		} else { // a table's axisValues
			names = append(names, axisKeys()...)
		}
	}
	return strings.Join(names, ", ")
}
