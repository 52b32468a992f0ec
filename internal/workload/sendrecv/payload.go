package sendrecv

import (
	"encoding/binary"
	"slices"

	"github.com/shufflebench/shufflebench/columnar/memory"
	"github.com/shufflebench/shufflebench/shuffle/group"
)

// Each rank sends from one source buffer that it fills once. Word j of it is
// the rank's seed plus j times an odd number, so no two words are equal. Every
// message in flight is cut from a place of its own, and every iteration shifts
// all the places. A payload thus depends on sender, position and iteration, and
// differs in every word from the one before it, yet nothing is written between
// iterations: the caches are as in ucx_perftest.
const (
	wordStep = 0x9E3779B97F4A7C15

	shifts     = 251 // then the payloads repeat
	slackBytes = shifts * memory.Alignment
)

func shiftOf(iteration int64) int64 { return iteration % shifts * memory.Alignment }

// wordAt returns the word at a byte offset of a rank's source.
func wordAt(sender group.Rank, offset int64) uint64 {
	return uint64(sender+1)*0xD1342543DE82EF95 + uint64(offset/8)*wordStep
}

// A payload writes and checks the words in one kind of memory. Its buffers
// start on a word boundary.
type payload interface {
	// fill writes b, whose length is whole words, from the word first on.
	fill(b memory.Buffer, first uint64) error
	// check notes it if b does not hold the words from first on.
	check(b memory.Buffer, first uint64) error
	// wrong reports whether any check so far found a difference.
	wrong() (bool, error)
}

// hostPayload reports progress as it goes, since a message may be gigabytes.
type hostPayload struct {
	group  *group.Group
	failed bool
}

const progressWords = 8 << 20

func (p *hostPayload) fill(b memory.Buffer, word uint64) error {
	for words := range slices.Chunk(memory.View[uint64](b), progressWords) {
		for i := range words {
			words[i] = word
			word += wordStep
		}
		p.group.Progress()
	}
	return nil
}

func (p *hostPayload) check(b memory.Buffer, word uint64) error {
	var difference uint64
	for words := range slices.Chunk(memory.View[uint64](b), progressWords) {
		for _, got := range words {
			difference |= got ^ word
			word += wordStep
		}
		p.group.Progress()
	}
	for _, got := range b.Bytes()[b.Len()&^7:] {
		difference |= uint64(got ^ byte(word))
		word >>= 8
	}
	p.failed = p.failed || difference != 0
	return nil
}

func (p *hostPayload) wrong() (bool, error) { return p.failed, nil }

// firstDifference returns the offset of the first wrong byte in a buffer of any
// kind, or -1. It is slow, and only for the message that reports a failure.
func firstDifference(b memory.Buffer, word uint64) (int64, error) {
	got, want := make([]byte, min(b.Len(), 1<<20)), make([]byte, 8)
	for at := int64(0); at < b.Len(); at += int64(len(got)) {
		got = got[:min(int64(len(got)), b.Len()-at)]
		if err := memory.Copy(memory.Wrap(got), b.Slice(at, int64(len(got)))); err != nil {
			return 0, err
		}
		for i := range got {
			if i%8 == 0 {
				binary.LittleEndian.PutUint64(want, word)
				word += wordStep
			}
			if got[i] != want[i%8] {
				return at + int64(i), nil
			}
		}
	}
	return -1, nil
}
