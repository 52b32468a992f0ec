package control

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"time"
	"unicode"
)

const (
	maxName     = 255     // bytes in a host's or a machine's name
	maxPhase    = 128     // bytes in a phase's name; longer ones are cut
	maxReason   = 8 << 10 // bytes in a failure's reason; longer ones are cut
	statusBytes = 17
)

// Member is what every rank learns about each other rank.
type Member struct {
	Host    string
	Machine string
	Address string
	PID     int
}

func (m Member) check() error {
	if len(m.Host) > maxName || len(m.Machine) > maxName || printable(m.Host, maxName) != m.Host {
		return errors.New("a rank's host name is too long or not text")
	}
	if _, err := netip.ParseAddr(m.Address); err != nil {
		return fmt.Errorf("a rank's address is not an IP address: %w", err)
	}
	return nil
}

// Hello is a rank's request to join.
type Hello struct {
	Member
	Rank, Size int    // Size is 0 if the rank takes the coordinator's word
	Chosen     bool   // the address was asked for, and must be kept
	Kernel     string // equal for ranks that compete for CPUs
	CPUs       string // the allowed ones, such as 0-3,8
	Quota      int    // how many of them it may keep busy
	Settings   map[string]string
}

// Welcome starts the job.
type Welcome struct {
	Members []Member
	Job     string // random, so that no two jobs derive the same keys
	Spec    []byte
	Timeout time.Duration
	Crowded bool
}

// Failure says why a job ended, or why a rank may not join it.
type Failure struct {
	Rank        int // negative if no rank is to blame
	Host, Phase string
	Reason      string
	Status      int
	Lost        bool // the rank vanished
	Settled     bool // it is the outcome of the whole job
}

// Encode returns the payload for a Hello, a Welcome or a Failure.
func Encode[T Hello | Welcome | Failure](value T) []byte {
	if failure, ok := any(&value).(*Failure); ok {
		failure.Reason = printable(failure.Reason, maxReason)
	}
	payload, _ := json.Marshal(value) // these types always encode
	return payload
}

// ParseHello decodes and checks a Hello.
func ParseHello(payload []byte) (h Hello, err error) {
	if err := json.Unmarshal(payload, &h); err != nil {
		return h, fmt.Errorf("malformed hello: %w", err)
	}
	return h, h.check()
}

// ParseWelcome decodes and checks a Welcome for the given rank.
func ParseWelcome(payload []byte, rank int) (w Welcome, err error) {
	if err := json.Unmarshal(payload, &w); err != nil {
		return w, fmt.Errorf("malformed welcome: %w", err)
	}
	if rank < 0 || rank >= len(w.Members) || len(w.Members) > MaxRanks || w.Timeout <= 0 {
		return w, fmt.Errorf("rank %d was welcomed to %d ranks with a timeout of %v", rank, len(w.Members), w.Timeout)
	}
	for _, m := range w.Members {
		if err := m.check(); err != nil {
			return w, err
		}
	}
	return w, nil
}

// ParseFailure decodes a Failure. Its text is safe to print, and its status is
// one that a failed process can exit with.
func ParseFailure(payload []byte) (f Failure, err error) {
	if err := json.Unmarshal(payload, &f); err != nil {
		return f, fmt.Errorf("malformed failure: %w", err)
	}
	if f.Status < 1 || f.Status > 255 {
		return f, fmt.Errorf("a failure has the exit status %d", f.Status)
	}
	f.Host, f.Phase, f.Reason = printable(f.Host, maxName), printable(f.Phase, maxPhase), printable(f.Reason, maxReason)
	return f, nil
}

// Status is a rank's heartbeat.
type Status struct {
	Progress    uint64 // grows while the rank works
	Collectives uint64 // barriers and all-gathers entered
	Waiting     bool   // inside the last of them
	Phase       string
}

// Append appends the payload for s to dst.
func (s Status) Append(dst []byte) []byte {
	dst = binary.LittleEndian.AppendUint64(dst, s.Progress)
	dst = binary.LittleEndian.AppendUint64(dst, s.Collectives)
	var waiting byte
	if s.Waiting {
		waiting = 1
	}
	return append(append(dst, waiting), s.Phase[:min(len(s.Phase), maxPhase)]...)
}

// ParseStatus undoes Append.
func ParseStatus(payload []byte) (Status, error) {
	if len(payload) < statusBytes {
		return Status{}, fmt.Errorf("a status of %d bytes is too short", len(payload))
	}
	return Status{
		Progress:    binary.LittleEndian.Uint64(payload),
		Collectives: binary.LittleEndian.Uint64(payload[8:]),
		Waiting:     payload[16] != 0,
		Phase:       printable(string(payload[statusBytes:]), maxPhase),
	}, nil
}

// printable cuts a peer's text and drops what would steer a terminal.
func printable(text string, limit int) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return -1
		}
		return r
	}, strings.ToValidUTF8(text[:min(len(text), limit)], ""))
}
