package suite

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/shufflebench/shufflebench/internal/cli"
)

// texts returns a TOML value, or each value of a list, as a flag would take it.
func texts(value any) ([]string, error) {
	list, ok := value.([]any)
	if !ok {
		list = []any{value}
	}
	if len(list) == 0 {
		return nil, errors.New("the list is empty")
	}
	var all []string
	for _, item := range list {
		switch v := item.(type) {
		case string, int64:
			all = append(all, fmt.Sprint(v))
		case float64:
			all = append(all, strconv.FormatFloat(v, 'f', -1, 64))
		default:
			return nil, fmt.Errorf("%v is not text or a number", v)
		}
	}
	return all, nil
}

// words reads arguments given as a list, or as one line.
func words(value any) ([]string, error) {
	if line, ok := value.(string); ok {
		return cli.Split(line)
	}
	if list, ok := value.([]any); value == nil || ok && len(list) == 0 {
		return nil, nil
	}
	return texts(value)
}

// truthTexts spells out true and false, which only a switch's axis and a flags table take.
func truthTexts(value any) any {
	switch v := value.(type) {
	case bool:
		return strconv.FormatBool(v)
	case []any:
		list := make([]any, len(v))
		for i := range v {
			list[i] = truthTexts(v[i])
		}
		return list
	}
	return value
}
