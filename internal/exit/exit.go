// Package exit ties errors to the exit statuses that scripts rely on.
package exit

import (
	"errors"
	"fmt"
)

// The exit statuses of every command.
const (
	Done        = 0
	Regression  = 1
	BadInput    = 2 // bad flags or input
	WrongResult = 3
	RunFailed   = 4 // a worker, memory, a transport or a deadline
	NoVerdict   = 5 // too few launches, too noisy, not comparable or a case missing
	Interrupted = 130
)

// Quote begins each line with which an error quotes another program's output.
const Quote = "  | "

type statusError struct {
	error
	status int
}

func (e statusError) Unwrap() error   { return e.error }
func (e statusError) ExitStatus() int { return e.status }

// Errorf is fmt.Errorf for an error that ends the command with the given status.
func Errorf(status int, format string, args ...any) error {
	return Wrap(status, fmt.Errorf(format, args...))
}

// Wrap gives err a status, which hides any that it had. A nil error stays nil.
func Wrap(status int, err error) error {
	if err == nil {
		return nil
	}
	return statusError{err, status}
}

// Status returns Done for nil, else the result of the first ExitStatus method
// in err's chain, else RunFailed.
func Status(err error) int {
	if err == nil {
		return Done
	}
	var carrier interface{ ExitStatus() int }
	if errors.As(err, &carrier) {
		return carrier.ExitStatus()
	}
	return RunFailed
}
