package arrowfile

import (
	"errors"
	"io"
	"slices"
	"sync"
)

// A dictionaryChain is the messages that make one dictionary: the first, and those
// that add to it. A stream may replace a dictionary, which starts another chain.
type dictionaryChain []int64

// dictionaries holds the chains of one dictionary id, and keeps the one last read.
// All batches usually share it, and would otherwise each read it again.
type dictionaries struct {
	chains []dictionaryChain

	mutex       sync.Mutex
	cachedChain int
	cached      *dictionary
}

// A dictionary holds the values of a chain. pieces[i] starts at index starts[i].
type dictionary struct {
	pieces []*array
	starts []int64 // with the total at the end
}

// before returns the dictionary that holds for the batch at offset. It may have values
// that were added after the batch, which the batch does not point at.
func (d *dictionaries) before(offset int64, in *io.SectionReader, e encoding, bigEndian bool) (*dictionary, error) {
	chain, _ := slices.BinarySearchFunc(d.chains, offset, func(c dictionaryChain, offset int64) int {
		return int(c[0] - offset)
	})
	chain = max(chain-1, 0) // in a file, a dictionary may follow its batches
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if d.cached != nil && d.cachedChain == chain {
		return d.cached, nil
	}
	values := &dictionary{starts: []int64{0}}
	for _, at := range d.chains[chain] {
		m, err := readMessage(in, at)
		if err != nil {
			return nil, err
		}
		b, err := newBatch(m, m.header.child(dictionaryBatch), bigEndian)
		if err != nil {
			return nil, err
		}
		piece, err := b.array(e, place{}, 0, b.rows, true)
		if err != nil {
			return nil, err
		}
		values.pieces, values.starts = append(values.pieces, piece), append(values.starts, values.len()+b.rows)
	}
	d.cached, d.cachedChain = values, chain
	return values, nil
}

func (d *dictionary) len() int64 { return d.starts[len(d.starts)-1] }

var errIndex = errors.New("damaged batch: it points outside its dictionary")

// find returns the array and the row that hold a value.
func (d *dictionary) find(index int64) (*array, int, error) {
	if index < 0 || index >= d.len() {
		return nil, 0, errIndex
	}
	after, _ := slices.BinarySearch(d.starts, index+1)
	return d.pieces[after-1], int(index - d.starts[after-1]), nil
}
