package exit

import (
	"errors"
	"fmt"
	"io"
	"testing"
)

func TestStatus(t *testing.T) {
	bad := Errorf(BadInput, "reading: %w", io.EOF)
	for _, c := range []struct {
		name string
		err  error
		want int
	}{
		{"nil", nil, 0},
		{"wrapped nil", Wrap(BadInput, nil), 0},
		{"plain", io.EOF, 4},
		{"marked", bad, 2},
		{"marked, then wrapped", fmt.Errorf("left side: %w", bad), 2},
		{"marked twice", Wrap(WrongResult, bad), 3},
	} {
		if got := Status(c.err); got != c.want {
			t.Errorf("%s: status %d, want %d", c.name, got, c.want)
		}
	}
	if !errors.Is(bad, io.EOF) || bad.Error() != "reading: EOF" {
		t.Errorf("the status changed the error: %v", bad)
	}
}
