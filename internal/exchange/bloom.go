package exchange

import (
	"math"

	"github.com/shufflebench/shufflebench/columnar/memory"
	"github.com/shufflebench/shufflebench/internal/packed"
)

// The bounds on a filter's bits for each key. With the fewest it lets about a sixth of the rows
// through that have no partner, and with the most one in 200.
const leastFilterBits, MostFilterBits = 4, 16

// SizeFilter chooses a filter for so many keys, on all ranks together, by which a table of so many bytes
// will be tested. It returns its size, which is equally many words for each rank, and its hashes.
//
// Sharing a filter sends it about twice from every rank, so more bits cost more the more ranks
// there are. The size makes the sum of that and of the false positives smallest, if few rows match.
func SizeFilter(keys, testedBytes int64, ranks int) (bytes int64, hashes int) {
	const decay = 0.42 // with b bits a key, about exp(-decay*b) of the absent ones pass
	// A bit for each key costs 2(ranks-1)*keys/8 bytes, and (ranks-1)/ranks of what passes is sent.
	gain := 4 * decay * float64(testedBytes) / (float64(ranks) * float64(max(keys, 1)))
	bits := min(max(math.Log(gain)/decay, leastFilterBits), MostFilterBits)
	each := min(int64(bits*float64(keys)/64)/int64(ranks)+1, math.MaxUint32/int64(ranks))
	return 8 * each * int64(ranks), min(int(bits*0.55+0.5), packed.MaxHashes)
}

// A FilterEngine does the work on a filter's bits.
type FilterEngine interface {
	Pool() *memory.Pool
	Codec() packed.Codec
	// Or sets in dst the bits of src, which is any number of arrays of dst's length.
	Or(dst, src memory.Buffer) error
}

// ShareFilter gives every rank's filter the bits of all. Each rank collects one slice of it from
// the others and then sends that back, as a reduce-scatter and an all-gather make an all-reduce.
// All ranks must call it. transfer carries out a post.
func ShareFilter(peers Peers, engine FilterEngine, bits memory.Buffer, transfer func(Post) error) error {
	if peers.Ranks == 1 {
		return nil
	}
	each := bits.Len() / int64(peers.Ranks)
	collected, err := engine.Pool().Allocate(bits.Len() - each)
	if err != nil {
		return err
	}
	defer engine.Pool().Release(collected)
	slice := func(rank int) memory.Buffer { return bits.Slice(int64(rank)*each, each) }
	own := slice(peers.Rank)

	err = checkedAllToAll(peers, engine.Codec(), transfer, func(peer int) (out, in memory.Buffer) {
		others := (peer - peers.Rank - 1 + peers.Ranks) % peers.Ranks
		return slice(peer), collected.Slice(int64(others)*each, each)
	})
	if err != nil {
		return err
	}
	if err := engine.Or(own, collected); err != nil {
		return err
	}
	return checkedAllToAll(peers, engine.Codec(), transfer, func(peer int) (out, in memory.Buffer) {
		return own, slice(peer)
	})
}

// checkedAllToAll sends one slice to each peer and receives one, and compares checksums. A bit
// that is set by mistake would change no row of the result, so nothing later could tell that the
// transport had failed.
func checkedAllToAll(
	peers Peers, codec packed.Codec, transfer func(Post) error, slices func(peer int) (out, in memory.Buffer),
) error {
	out, in := make([]memory.Buffer, peers.Ranks), make([]memory.Buffer, peers.Ranks)
	post := Post{Outgoing: make([][]memory.Buffer, peers.Ranks), Incoming: make([][]memory.Buffer, peers.Ranks)}
	for peer := range peers.Ranks {
		if peer != peers.Rank {
			out[peer], in[peer] = slices(peer)
			post.Outgoing[peer], post.Incoming[peer] = out[peer:peer+1], in[peer:peer+1]
		}
	}
	mine, err := codec.Checksums(out) // which waits for the work that made them
	if err != nil {
		return err
	}
	sent, err := AllGather(peers, mine)
	if err != nil {
		return err
	}
	if err := transfer(post); err != nil {
		return err
	}
	got, err := codec.Checksums(in)
	for from := range got {
		if from != peers.Rank && got[from] != sent[from][peers.Rank] {
			return errChanged("the Bloom filter", from, peers.Rank)
		}
	}
	return err
}
