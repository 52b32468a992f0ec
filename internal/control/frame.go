// Package control is the protocol between a job's coordinator and its ranks:
// a handshake that proves the job's secret, then frames of limited size.
// Nothing is encrypted.
package control

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
)

// Kind says what a frame holds.
type Kind uint8

// The kinds of frame.
const (
	KindHello   Kind = iota + 1 // rank to coordinator: a Hello
	KindWelcome                 // coordinator to rank: a Welcome
	KindPing                    // coordinator to rank: empty
	KindStatus                  // rank to coordinator: a Status
	KindGather                  // up, a rank's bytes; down, everybody's, as AppendPart lays them out
	KindMessage                 // rank to coordinator: bytes for the caller
	KindFailure                 // either way: a Failure
	KindLeave                   // rank to coordinator: its last Status
)

// Limits on what a peer may send.
const (
	MaxPayload = 256 << 20 // a message, a welcome or the total of one all-gather
	MaxRanks   = 1 << 14
	maxNote    = 64 << 10 // a hello or a failure
)

const headerBytes = 9 // the kind, then the payload's length in 64 bits

var limits = map[Kind]uint64{
	KindHello:   maxNote,
	KindWelcome: MaxPayload,
	KindPing:    0,
	KindStatus:  statusBytes + maxPhase,
	KindGather:  MaxPayload,
	KindMessage: MaxPayload,
	KindFailure: maxNote,
	KindLeave:   statusBytes + maxPhase,
}

// CheckSize returns an error unless a frame of this kind may hold n bytes.
func CheckSize(kind Kind, n uint64) error {
	limit, known := limits[kind]
	if !known {
		return fmt.Errorf("control frame of unknown kind %d", kind)
	}
	if n > limit {
		return fmt.Errorf("control frame of %d bytes is over the limit of %d", n, limit)
	}
	return nil
}

// AppendFrame appends a whole frame to dst.
func AppendFrame(dst []byte, kind Kind, payload []byte) []byte {
	dst = binary.LittleEndian.AppendUint64(append(dst, byte(kind)), uint64(len(payload)))
	return append(dst, payload...)
}

// A Reader reads frames from a stream.
type Reader struct {
	From   io.Reader
	header [headerBytes]byte
}

// Next returns the next frame. It checks the length before it allocates, and
// a large payload takes memory only as its bytes arrive.
func (r *Reader) Next() (Kind, []byte, error) {
	if _, err := io.ReadFull(r.From, r.header[:]); err != nil {
		return 0, nil, err
	}
	payload, err := r.payload()
	return Kind(r.header[0]), payload, err
}

// Expect is Next for a frame that must be of one kind. The payload of any
// other kind is not read.
func (r *Reader) Expect(kind Kind) ([]byte, error) {
	if _, err := io.ReadFull(r.From, r.header[:]); err != nil {
		return nil, err
	}
	if Kind(r.header[0]) != kind {
		return nil, fmt.Errorf("control frame of kind %d in place of kind %d", r.header[0], kind)
	}
	return r.payload()
}

func (r *Reader) payload() ([]byte, error) {
	n := binary.LittleEndian.Uint64(r.header[1:])
	if err := CheckSize(Kind(r.header[0]), n); err != nil {
		return nil, err
	}
	if n <= maxNote {
		payload := make([]byte, n)
		_, err := io.ReadFull(r.From, payload)
		return payload, err
	}
	var payload bytes.Buffer
	_, err := io.CopyN(&payload, r.From, int64(n))
	return payload.Bytes(), err
}

// PartOverhead is how many bytes AppendPart adds to a part.
const PartOverhead = 8

// AppendPart appends one rank's share of an all-gather to dst.
func AppendPart(dst, part []byte) []byte {
	return append(binary.LittleEndian.AppendUint64(dst, uint64(len(part))), part...)
}

// SplitParts undoes n calls of AppendPart. The parts share payload's memory.
func SplitParts(payload []byte, n int) ([][]byte, error) {
	parts := make([][]byte, 0, n)
	for len(parts) < n && len(payload) >= PartOverhead {
		size, rest := binary.LittleEndian.Uint64(payload), payload[PartOverhead:]
		if size > uint64(len(rest)) {
			break
		}
		parts, payload = append(parts, rest[:size:size]), rest[size:]
	}
	if len(parts) != n || len(payload) != 0 {
		return nil, fmt.Errorf("an all-gather does not hold exactly %d parts", n)
	}
	return parts, nil
}
